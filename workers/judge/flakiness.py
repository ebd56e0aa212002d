"""How much a row of passes proves, for a case that fails only sometimes."""

import math
from dataclasses import dataclass

THRESHOLD = 0.95
"""Below this confidence no commit is named."""
AIM = 0.99
MAX_REPEATS = 30


@dataclass(frozen=True)
class FailureRate:
    failures: int = 1
    attempts: int = 1

    @property
    def flaky(self) -> bool:
        return self.failures < self.attempts

    @property
    def too_rare(self) -> bool:
        return self.flaky and self.confidence(MAX_REPEATS) < THRESHOLD

    def confidence(self, passes: int) -> float:
        """One less the chance that a build with the bug would pass that often in a row.

        The rate is itself only an estimate, so the chance is averaged over its beta posterior.
        """
        spared = self.attempts - self.failures
        return 1 - math.prod((spared + 1 + n) / (self.attempts + 2 + n) for n in range(passes))

    def repeats(self, confidence: float) -> int:
        """The passes that it takes to be so sure, or the most that are ever run."""
        if not self.flaky:
            return 1
        enough = (n for n in range(1, MAX_REPEATS) if self.confidence(n) >= confidence)
        return next(enough, MAX_REPEATS)
