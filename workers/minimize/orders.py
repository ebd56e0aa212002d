"""Orders in which to try things, so that a long list takes few trials."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Halves, then quarters and so on down to single items, the later ones first."""
    size = max(len(items), 2)
    while size > 1:
        size //= 2
        for start in reversed(range(0, len(items), size)):
            yield items[start : start + size]


def by_bisection(items: Sequence[Item]) -> list[Item]:
    """The middle item, then the middles of both halves, and so on."""
    ordered, spans = [], [items]
    for span in spans:
        if span:
            middle = len(span) // 2
            ordered.append(span[middle])
            spans += [span[:middle], span[middle + 1 :]]
    return ordered
