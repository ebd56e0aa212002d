"""Binary search over builds, of which some cannot tell and some may disagree with the rest."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from workers.model.judgement import Outcome

Probe = Callable[[Sequence[int]], Sequence[Outcome]]
WIDTH = 2


class BinarySearch:
    """Positions 0 to `size - 1` lie between an old end, at -1, and a new end, at `size`."""

    def __init__(self, size: int, old: Outcome, probe: Probe) -> None:
        self.known: dict[int, Outcome] = {}
        self._size = size
        self._old = old
        self._probe = probe

    @property
    def gap(self) -> tuple[int, int]:
        """The newest change of outcome seen so far."""
        low = max((n for n, outcome in self.known.items() if outcome == self._old), default=-1)
        told = (n for n, outcome in self.known.items() if outcome != Outcome.INCONCLUSIVE)
        return low, min((n for n in told if n > low), default=self._size)

    def visit(self, positions: Sequence[int]) -> bool:
        """Whether any of them could tell."""
        fresh = [n for n in dict.fromkeys(positions) if 0 <= n < self._size and n not in self.known]
        outcomes = self._probe(fresh)
        self.known.update(zip(fresh, outcomes, strict=True))
        return any(outcome != Outcome.INCONCLUSIVE for outcome in outcomes)

    def close_in(self, patience: int) -> tuple[int, int]:
        """Search until the gap is closed, or that many rounds in a row could not tell."""
        wasted = 0
        while wasted < patience and (positions := self._spread(*self.gap)):
            wasted = 0 if self.visit(positions) else wasted + 1
        return self.gap

    def settle(self, patience: int) -> tuple[int, int]:
        """Close in, then sample what is newer: the old outcome may have come back for a while."""
        while True:
            gap = self.close_in(patience)
            self.visit(self._spread(gap[1], self._size))
            if self.gap == gap:
                return gap

    def _spread(self, low: int, high: int) -> list[int]:
        """Untried positions, far from the tried ones, since broken builds come in runs."""
        edges = [low, *sorted(n for n in self.known if low < n < high), high]
        stretches = sorted(pairwise(edges), key=lambda stretch: stretch[0] - stretch[1])
        chosen = [(a, b) for a, b in stretches[:WIDTH] if b - a > 1]
        if len(chosen) == 1:
            [(a, b)] = chosen
            return sorted({a + max((b - a) * n // (WIDTH + 1), 1) for n in range(1, WIDTH + 1)})
        return [(a + b) // 2 for a, b in chosen]
