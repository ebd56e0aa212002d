"""Parts of the plain sentences that Findings carry. Backticks mark code."""


def quoted(text: str) -> str:
    return "`" + text.replace("`", "'") + "`"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
