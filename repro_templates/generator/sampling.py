"""Chooses few calls that are as different as can be. Only the standard library is used."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import combinations
from typing import TypeVar

Item = TypeVar("Item")


def features(traits: Iterable[str]) -> list[object]:
    """Each trait, and each pair of them."""
    ordered = sorted(traits)
    return [*ordered, *combinations(ordered, 2)]


def most_varied(
    items: Sequence[Item],
    features_of: Callable[[Item], Collection[object]],
    most: int,
    seen: Counter[object] | None = None,
) -> list[Item]:
    """Again and again, the item whose features are rarest among those chosen so far.

    One that is odd in many ways likely fails for some other reason, so many features count less.
    """
    seen, own = Counter() if seen is None else seen, list(map(features_of, items))

    def rarity(position: int) -> float:
        total = sum(
            (0.2 if isinstance(f, tuple) else 1) / (1 + seen[f]) ** 2 for f in own[position]
        )
        return float(total / (1 + len(own[position])) ** 0.7)

    waiting, chosen = [(-rarity(n), n) for n in range(len(items))], list[Item]()
    heapq.heapify(waiting)
    while waiting and len(chosen) < most:
        _, position = heapq.heappop(waiting)
        # Rarity only falls, so an item that still leads with its new value is the best.
        if waiting and (now := (-rarity(position), position)) > waiting[0]:
            heapq.heappush(waiting, now)
        else:
            chosen.append(items[position])
            seen.update(own[position])
    return chosen
