"""Undo what editors, mail programs and chat windows do to text."""

import json
import re
import unicodedata

from workers import reasons

_INVISIBLE = re.compile(
    "[\0\u00ad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]|\x1b\\[[0-9;]{0,20}[mK]"
)
_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u3000]")
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‘’‚‛", "'")
    | dict.fromkeys("−–‑", "-")
    | {"—": "--", "…": "..."}
)


def decode(content: bytes) -> str | None:
    """None unless it is UTF-8, or the UTF-16 that Windows saves."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        return None


def tidy(text: str) -> str:
    text = _SPACES.sub(" ", _INVISIBLE.sub("", text)).replace("\r\r\n", "\n")
    return "\n".join(map(str.rstrip, unicodedata.normalize("NFC", text).splitlines())).strip("\n")


def straighten(text: str) -> str:
    return text.translate(_TYPOGRAPHY)


def quoted(text: str) -> str:
    """A reporter's words as a short code span, for one of our sentences."""
    text = " ".join(text.split())
    return reasons.quoted(text if len(text) <= 120 else text[:117] + "...")


def listed(items: list[str]) -> str:
    shown = [quoted(item) for item in items[:8]]
    if len(items) > len(shown):
        shown.append(f"{len(items) - len(shown)} more")
    return reasons.series(shown, "and")
