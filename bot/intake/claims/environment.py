"""The TVM version and the target that a report is about."""

import ast
import re
from collections.abc import Iterator

from bot.intake.text.code import Code
from repro_templates.compat import CPU_KINDS, DEVICE_KINDS, KIND_ALIASES
from workers.source.nodes import dotted, strings

_VERSION = re.compile(
    r"(?<![\w.])v?((?:0\.(?:[6-9]|[1-9]\d)|[1-9]\.\d\d?)(?:\.\d{1,2})?(?:\.?(?:dev|rc|post)\d*)?)"
    r"(?![\w%]|\.\d)"
)
_TVM_NEAR = re.compile(r"tvm\b[^\n,;\d]{0,30}$", re.IGNORECASE)
_TVM_BEFORE = re.compile(r"tvm\W{1,9}$", re.IGNORECASE)
_TVM_VERSION = re.compile(r"tvm(==|\W{1,4}_*(version|release)_*\W{1,9}(is )?)$", re.IGNORECASE)
_WORD_BEFORE = re.compile(r"\b(version|release|on|in|with|of|to|since|from|using)\W{1,4}$", re.I)
_BUILD_WORD = re.compile(
    r"\b(version|release|main|unity|source|pip|pypi|wheel|nightly|buil[dt]|branch|tag)\b", re.I
)
_OTHER_PACKAGE = re.compile(
    r"(ffi|torch\w*|vision|onnx\w+|numpy|scipy|jax|xgboost|tol)\b[^,;\d]{0,12}$"
)
_WORKED = re.compile(r"\b(fine|works|worked|ok|okay|passes|passed|correct|good)\b", re.IGNORECASE)
_FROM_SOURCE = re.compile(
    r"\b(from|on|latest|current|tvm\W{0,2}|(checkout|tip|build) of) \(?(main|master)\b"
    r"(?! (func|thread|import)|\()"
    r"|\bmain`? branch|\btvm.nightly\b|\btvm\b.{0,40}built? from source"
    r"|(\btvm\b.{0,20}commit|^\W{0,4}commit:)\W{1,12}[0-9a-f]{7}",
    re.IGNORECASE | re.MULTILINE,
)
_OTHER_REGRESSION = re.compile(
    r"(\b(no|not|linear|logistic|whether|if)|n't)\W(\w+\W){0,3}regress\w+"
    r"|regression\W(test|case|suite|cover|model|head)",
    re.IGNORECASE,
)
_KINDS = (*DEVICE_KINDS, *CPU_KINDS)
_TARGET_NAME = re.compile(r"target|tgt", re.IGNORECASE)


def stated_version(text: str) -> str | None:
    ranked = []
    for match in _VERSION.finditer(text):
        before = text[max(0, match.start() - 60) : match.start()].rpartition("\n")[2]
        after = text[match.end() : match.end() + 30]
        clause = re.split(r"[;,.]| but ", before)[-1] + re.split(r"[;,.\n]| but | and ", after)[0]
        if _OTHER_PACKAGE.search(before.lower()) or re.match(r" (to|->|→) v?0\.", after):
            continue
        if rank := _likelihood(match[0], before):
            ranked.append((not _WORKED.search(clause), rank, match[1]))
    if ranked:
        return max(ranked, key=lambda entry: entry[:2])[2]
    return "main" if _FROM_SOURCE.search(text) else None


def _likelihood(number: str, before: str) -> int:
    """That a number is TVM's version. `0.25` is also a result, and `1.17.0` another package's."""
    marked = number.startswith("v") or re.search("dev|rc|post", number)
    no_result = marked or number.count(".") == 2
    if _TVM_VERSION.search(before) or (no_result and _TVM_BEFORE.search(before)):
        return 3
    if not number.lstrip("v").startswith("0."):
        return 0
    if marked or (no_result and _TVM_NEAR.search(before)):
        return 3
    if not re.match(r"0\.([6-9]|[1-3]\d)\b", number):
        return 0
    if _TVM_BEFORE.search(before):
        return 2 if before.rstrip().endswith((":", "=")) else 3
    if _TVM_NEAR.search(before) and _BUILD_WORD.search(before):
        return 3
    return int(number[3:4].isdigit() and bool(no_result or _WORD_BEFORE.search(before)))


def calls_it_a_regression(words: str) -> bool:
    return bool(re.search(r"\bregress(ion|ed)\b", _OTHER_REGRESSION.sub("", words), re.IGNORECASE))


def script_target(code: Code, argv: tuple[str, ...]) -> str | None:
    """Where a script names several, the others are there to be compared with `llvm`."""
    given = re.findall(r"--target[ =](\S+)", " ".join(argv))
    texts = given or [text for node in _target_expressions(code) for text in strings(node)]
    words = {re.split(r"[ /]", text.strip())[0] for text in texts}
    words |= {dotted(c).rpartition(".")[2] for c in code.calls if ".target." in dotted(c)}
    kinds = {KIND_ALIASES.get(word, word) for word in words}
    return next((kind for kind in _KINDS if kind in kinds), None)


def stated_target(title: str, prose: str) -> str | None:
    kinds = "|".join(_KINDS[:-1])
    named = re.search(rf"\btarget\W{{1,6}}(?:is\W+)?({kinds}|c)\b", prose, re.IGNORECASE)
    named = named or re.search(rf"\b({kinds})\b", title, re.IGNORECASE)
    pattern = rf"\b({kinds})\W? (?:target|backend)|\b(?:compil|build)\w* (?:it )?for \W?({kinds})\b"
    named = named or re.search(pattern, prose, re.IGNORECASE)
    return next(filter(None, named.groups())).lower() if named else None


def _target_expressions(code: Code) -> Iterator[ast.AST]:
    for node in code.nodes:
        match node:
            case ast.keyword(arg="target", value=value):
                yield value
            case (
                ast.Assign(targets=[name, *_], value=value)
                | ast.AnnAssign(target=name, value=ast.expr() as value)
                | ast.For(target=name, iter=value)
            ) if any(_TARGET_NAME.search(dotted(part)) for part in ast.walk(name)):
                yield value
            case ast.arguments(args=parameters, defaults=defaults):
                pairs = zip(reversed(parameters), reversed(defaults), strict=False)
                yield from (value for p, value in pairs if _TARGET_NAME.search(p.arg))
            case ast.Call(args=[first, *others], keywords=keywords):
                function = dotted(node).rpartition(".")[2]
                if function in ("Target", "parametrize_targets"):
                    yield from [first, *others][: 1 if function == "Target" else None]
                elif function == "add_argument" and "--target" in strings(first):
                    yield from (keyword for keyword in keywords if keyword.arg == "default")
                elif re.search("compile|build|run", function):
                    plain = (a for a in [first, *others] if isinstance(a, ast.Constant | ast.Dict))
                    yield from plain
