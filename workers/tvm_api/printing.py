"""How releases differ in printing one and the same thing, in IR and in error messages."""

import re

_SPELLINGS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # `ir.Op(span=None, name="tirx.x", ...)` was `Op(tir.x)`. A report may cut it short.
        (r'(?s)ir\.Op\(.{0,80}?name="([\w.]+)"(?:.{0,3000}?support_level=\d+\)|.*)', r"Op(\1)"),
        (r", s_tir=True|\(s_tir=True\)|(?<=\()s_tir=True, ", ""),
        (r"\b(?:tirx|s_tir)\b", "tir"),
        (r"\bsblock", "block"),
        (r"\bout_ty\b", "out_sinfo"),
        (r"Check failed: \((.{1,300}?)\) is false", r"Check failed: \1"),
        (r"T\.(?:u?int|float)\d+\((-?[\d.]+)\)", r"\1"),
        (r"T\.(?=bool|b?float|u?int|handle|void)", ""),
    )
)


def in_one_spelling(text: str) -> str:
    """For comparing what two releases printed, not for showing."""
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text
