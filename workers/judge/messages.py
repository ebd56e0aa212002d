"""Error messages without what changes from run to run, and from release to release."""

import re
from difflib import SequenceMatcher

_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\x1b\[[\d;]*m", ""),
        (r"(?s)-{20,}.{0,80}An error occurred during the execution of TVM.{0,200}?-{20,}", ""),
        (r"(?s)\n\s*(?:Stack trace:|--> |note: run with).*", ""),
        (r"# Metadata omitted\. Use show_meta=True in script\(\) method to show it\.", ""),
        (r"\[\d\d:\d\d:\d\d\] \S+:\d+: ?", ""),
        (r"\A\s*(?:(?:[\w.]*Error|error): ?)+", ""),
        # `ir.Op(span=None, name="tirx.x", ...)` was `Op(tir.x)`. A report may cut it short.
        (r'(?s)ir\.Op\(.{0,80}?name="([\w.]+)"(?:.{0,3000}?support_level=\d+\)|.*)', r"Op(\1)"),
        (r"An error occurred in the schedule primitive '(\w+)'\.", r"\1"),
        (r"\b(?:tirx|s_tir)\b", "tir"),
        (r"Check failed: \((.{1,300}?)\) is false", r"Check failed: \1"),
        (r"T\.(?:u?int|float)\d+\((-?[\d.]+)\)", r"\1"),
        (r"T\.(?=bool|b?float|u?int|handle|void)", ""),
        (r"(?:[A-Za-z]:)?(?:[/\\][\w.+-]{1,80}){2,}", "PATH"),
        (r"\b0x[0-9a-fA-F]+", "N"),
        (r"\b(lv|gv|alloc|storage|tmp|cse_v(?:ar)?_?|ax|v_?)\d+(?:_\d+)*\b", r"\1"),
        (r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?\b", "N"),
        (r"\s+", " "),
    )
)
_FILLER = frozenset({"check", "failed", "is", "false", "n", "vs", "the", "a", "to", "of", "in"})
_COMPARED_WORDS = 60
_SUBJECT = re.compile(r"\bOp\(([\w.]+)\)|`(\w+)`|'(\w+)'|\"(\w+)\"|\bR\.([a-z][\w.]*)\(")


def normalize(message: str) -> str:
    message = message[:8000]
    for pattern, replacement in _REWRITES:
        message = pattern.sub(replacement, message)
    return message.strip()[:1000]


def words(normalized: str) -> list[str]:
    return [word for word in re.findall(r"\w+", normalized.lower()) if word not in _FILLER]


def overlap(quoted: str, seen: str) -> float:
    """How much of the shorter of two normalized messages stands, in order, in the other."""
    first, second = words(quoted)[:_COMPARED_WORDS], words(seen)[: 3 * _COMPARED_WORDS]
    if not first or not second:
        return float(bool(quoted) and quoted == seen)
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    # A message of a few words would be found in almost any long one.
    shorter = min(len(first), max(len(second), 6))
    return sum(block.size for block in blocks) / shorter


def shared_phrase(first: str, second: str) -> int:
    """The most words in a row that two normalized messages have in common."""
    a, b = words(first)[:_COMPARED_WORDS], words(second)[:_COMPARED_WORDS]
    return SequenceMatcher(None, a, b, autojunk=False).find_longest_match().size


def same_subject(first: str, second: str) -> bool:
    """False where one template was filled with two things, such as two unsupported operators."""
    names = [
        [max(found).rpartition(".")[2] for found in _SUBJECT.findall(text)]
        for text in (first, second)
    ]
    kinds = [re.findall(r"not supported for frontend \w+: (\w+)", text) for text in (first, second)]
    if all(kinds):
        return kinds[0] == kinds[1]
    if all(text.startswith("'") and "has no attribute" in text for text in (first, second)):
        names = [found[1:] for found in names]  # classes get renamed; the attribute stays
    if not all(names) or "object of type" in first:
        return True
    return bool(set(names[0]) & set(names[1]))


def alike(quoted: str, seen: str) -> bool:
    share = overlap(quoted, seen)
    return share >= (0.75 if len(words(quoted)) > 4 else 1) and same_subject(quoted, seen)
