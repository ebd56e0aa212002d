"""Error messages without what changes from run to run, and from release to release."""

import re
from difflib import SequenceMatcher

from workers.tvm_api.printing import in_one_spelling

_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\x1b\[[\d;]*m", ""),
        (r"(?s)-{20,}.{0,80}An error occurred during the execution of TVM.{0,200}?-{20,}", ""),
        (r"(?s)\n\s*(?:Stack trace:|--> |note: run with).*", ""),
        (r"# Metadata omitted\. Use show_meta=True in script\(\) method to show it\.", ""),
        (r"\[\d\d:\d\d:\d\d\] \S+:\d+: ?", ""),
        (r"\A\s*(?:(?:[\w.]*Error|error): ?)+", ""),
        (r"An error occurred in the schedule primitive '(\w+)'\.", r"\1"),
        (r"(?:[A-Za-z]:)?(?:[/\\][\w.+-]{1,80}){2,}", "PATH"),
        (r"\b0x[0-9a-fA-F]+", "N"),
        (r"\b([su])\d+\b", r"\1N"),  # the symbols that PyTorch makes up
        (r"\b(lv|gv|alloc|storage|tmp|cse_v(?:ar)?_?|ax|v_?)\d+(?:_\d+)*\b", r"\1"),
        (r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?\b", "N"),
        (r"\s+", " "),
    )
)
# Importers list the operators that they lack from a set, whose order changes from run to run.
_LACKED = re.compile(r"(?i)((?:not|un) ?supported[^:\[\n]{0,40}(?:: |\[))([\w.']+(?:, [\w.']+)+)")
_FILLER = frozenset({"check", "failed", "is", "false", "n", "vs", "the", "a", "to", "of", "in"})
_COMPARED_WORDS = 60
_SUBJECT = re.compile(
    r"\bOp\(([\w.]+)\)|`(\w+)`|'(\w+)'|\"(\w+)\"|\bR\.([a-z][\w.]*)\("
    r"|\btir\.S?([A-Z]\w+)"
)
# Where Python's own messages name a class. Classes get renamed; the fault stays.
_PYTHON_CLASS = re.compile(r"'[\w.]+' object|(?:not|of type|and|: ) ?'[A-Z][\w.]*'")
_CONDITION = re.compile(r"Check failed: .*?(?: : |: |$)")
_NAME = re.compile(r"\.([a-z]\w+)(?![\w.])|(?<![\w.])([a-z]+(?:_\w*[a-z\d]|\d+))(?![\w(=.]\S)")


def normalize(message: str) -> str:
    message = in_one_spelling(message[:8000])
    for pattern, replacement in _REWRITES:
        message = pattern.sub(replacement, message)
    message = _LACKED.sub(lambda m: m[1] + ", ".join(sorted(m[2].split(", "))), message)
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


def shared_words(quoted: str, seen: str) -> float:
    """In any order, as an error is told from memory. One word in common is chance."""
    first, second = (
        {w for w in words(text)[:_COMPARED_WORDS] if len(w) > 3} for text in (quoted, seen)
    )
    common = len(first & second)
    return common / min(len(first), len(second)) if common > 1 else 0


def shared_phrase(first: str, second: str) -> int:
    """The most words in a row that two normalized messages have in common."""
    a, b = words(first)[:_COMPARED_WORDS], words(second)[:_COMPARED_WORDS]
    return SequenceMatcher(None, a, b, autojunk=False).find_longest_match().size


def same_subject(first: str, second: str) -> bool:
    """False where one template was filled with two things, such as two unsupported operators."""
    texts = (_PYTHON_CLASS.sub("", text) for text in (first, second))
    names = [[max(name).rpartition(".")[2] for name in _SUBJECT.findall(text)] for text in texts]
    kinds = [re.findall(r"not supported for frontend \w+: (\w+)", text) for text in (first, second)]
    if all(kinds):
        return kinds[0] == kinds[1]
    return not all(names) or bool(set(names[0]) & set(names[1]))


def alike(quoted: str, seen: str) -> bool:
    share = overlap(quoted, seen)
    return share >= (0.75 if len(words(quoted)) > 4 else 1) and same_subject(quoted, seen)


def names_in(normalized: str) -> set[str]:
    """The buffers, operators and dtypes that a message speaks of, outside its failed condition."""
    return {max(groups) for groups in _NAME.findall(_CONDITION.sub("", normalized))}
