"""Facts in the form that a sentence needs. Backticks mark code."""

from collections.abc import Iterable

from workers.reasons.catalog import joined


def quoted(text: str) -> str:
    return "`" + text.replace("`", "'") + "`"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def series(items: Iterable[str], conjunction: str) -> str:
    """Such as "a, b or c"."""
    *rest, last = [*items] or [""]
    return joined(joined(*rest, separator=", "), last, separator=f" {conjunction} ")


def pronoun(number: int) -> str:
    return "it" if number == 1 else "them"
