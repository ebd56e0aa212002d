"""How much time a stage may spend."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(Exception):
    """A stage wanted more work done after its budget was used up."""


class Budget:
    """Counts the time that programs run, so installs and waiting for a core cost nothing."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self._charged = 0.0
        self._waived = False
        self._lock = threading.Lock()

    @property
    def spent(self) -> float:
        return self._charged

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    @property
    def used_up(self) -> bool:
        return self.left <= 0 and not self._waived

    def check(self) -> None:
        """Raise OutOfTime if no more work may start. Work that has started is always finished."""
        if self.used_up:
            raise OutOfTime

    def charge(self, seconds: float) -> None:
        with self._lock:
            self._charged += 0 if self._waived else seconds

    @contextmanager
    def waived(self) -> Iterator[None]:
        """Allow, at no cost, the few runs without which all the others would prove nothing."""
        self._waived = True
        try:
            yield
        finally:
            self._waived = False


class Deadline(Budget):
    """A budget that counts all the time since it was made, whatever it was spent on."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self._start = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._start
