"""Turns prose and code into words that can be compared, whatever their spelling."""

import re
from functools import lru_cache
from itertools import pairwise

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{1,79}")
_PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ations?|ions?|ings?|ean|ies|e[sd]|(?<!s)s|[eoy])$")


def names_in(text: str) -> list[str]:
    return _NAME.findall(text)


@lru_cache(maxsize=200_000)
def parts_of(name: str) -> tuple[str, ...]:
    return tuple(_PART.findall(name))


@lru_cache(maxsize=200_000)
def word(name: str) -> str:
    """One spelling for `int_set`, `IntSet` and `intsets`."""
    return _ENDING.sub("", name.replace("_", "").lower())


@lru_cache(maxsize=200_000)
def words_of(name: str) -> frozenset[str]:
    """The name, its parts and each two neighbours, so that `test_int_set` holds `IntSet`."""
    parts = parts_of(name)
    pieces = [name, *parts, *map("".join, pairwise(parts))]
    return frozenset(word(piece) for piece in pieces if len(piece) > 2)


def words_in(text: str) -> set[str]:
    return set().union(*map(words_of, set(names_in(text))))


def phrases_in(prose: str) -> dict[str, str]:
    """Each two neighbouring words, as a name would join them: `in-place` gives `inplace`."""
    return {word(a + b): f"{a} {b}" for a, b in pairwise(names_in(prose))}
