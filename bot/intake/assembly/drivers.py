"""Write the few lines that a pasted module lacks: imports, and the passes or a compile."""

import ast
import re
from dataclasses import dataclass

from bot.intake.assembly.imports import add_imports
from bot.intake.text.characters import listed
from bot.intake.text.code import Code
from bot.intake.text.document import Piece
from workers.model.case import Kind, Program
from workers.reasons.intake import Described, Missing
from workers.tvm_api.pass_names import NEED_ARGUMENTS, PASSES

_NAMESPACES = {"relax": "relax.transform", "relay": "relay.transform", "tir": "tvm.tir.transform"}
_MENTION = re.compile(
    r"(?<![A-Za-z0-9_])([A-Z][A-Za-z0-9]{3,50})(\((?:[^()\n]|\([^()\n]*\)){0,200}\))?"
)
_INNOCENT = re.compile(
    r"\b(without|skip\w*|workaround|instead|is fine|are fine|works|avoids)\b", re.I
)
_GUILTY = re.compile(r"error|exception|\b(raise|throw|fail|abort|die|crash)", re.IGNORECASE)
_TWICE = re.compile(r"\btwice\b|second (time|run|application)")


@dataclass(frozen=True)
class Module:
    """Pasted IR, as Python that leaves it in `mod`."""

    dialect: str
    source: str
    has_imports: bool = False


def pasted_modules(definitions: list[Piece], relay: list[str]) -> list[Module]:
    """The input to a pass comes before its output, and before what was expected of it."""
    pieces = [piece for piece in definitions if piece.code.tvmscript]
    pieces.sort(key=lambda piece: piece.context.lower().startswith("expected"))
    return [*(_tvmscript(piece.code) for piece in pieces[:1]), *map(_relay, relay[:1])]


def named_passes(title: str, prose: str, dialect: str) -> list[str]:
    """Calls such as `FuseOps()`, in the order in which the text applies them."""
    found: dict[str, str] = {}
    for sentence in _sentences(title, prose):
        if _INNOCENT.search(sentence) and not _GUILTY.search(sentence):
            continue
        calls = [c for m in _MENTION.finditer(sentence) if (c := _call(m, sentence, dialect))]
        if len(calls) == 2 and re.search(r"\w\W+(pass\W+)?after\W+(\w+\W+){0,3}[A-Z]", sentence):
            calls.reverse()
        # A sentence that lists several passes knows their order better than an earlier mention.
        for name, call in calls:
            earlier = found.pop(name, call) if len(calls) > 1 else found.get(name, call)
            found[name] = max(earlier, call, key=len)
    return list(found.values())[:20]


def drive(
    module: Module, title: str, prose: str, target: str, then_compile: bool = False
) -> tuple[Program, list[str]]:
    """The driver, and a sentence if it leaves out a pass that the report names."""
    passes = named_passes(title, prose, module.dialect)
    lines = [f"mod = {_NAMESPACES[module.dialect]}.{call}(mod)" for call in passes]
    last = passes[-1].partition("(")[0] if passes else ""
    if last and any(last in line and _TWICE.search(line) for line in _sentences(title, prose)):
        lines += lines[-1:]
    if module.dialect == "relay" and passes and passes[0] != "InferType()":
        lines.insert(0, "mod = relay.transform.InferType()(mod)")
    called = [call.partition("(")[0] for call in passes]
    described = Described.DRIVER_APPLIES
    if then_compile or not passes:
        build = {"relax": "relax.build", "relay": "relay.build", "tir": "tvm.build"}[module.dialect]
        lines.append(f'{build}(mod, target="{target}")')
        described = Described.DRIVER_APPLIES_AND_COMPILES if passes else Described.DRIVER_COMPILES
    code, _ = add_imports(Code("\n".join([module.source, *lines])))
    description = described(passes=listed(called))
    program = Program(source=code.source, origin="driver", description=description)
    named = NEED_ARGUMENTS.intersection(re.findall(r"\w+", f"{title} {prose}"))
    left_out = sorted(named.difference(called))
    return program, [Missing.PASS_ARGUMENTS(passes=listed(left_out))] if left_out else []


def unchecked(kind: Kind | None, words: str = "") -> list[str]:
    """A driver runs nothing, so it cannot show what only running would."""
    return [Missing.CHECK()] if kind in (None, Kind.WRONG_RESULT, Kind.SLOW) else []


def relay_gaps(module: Module) -> list[str]:
    if module.dialect != "relay":
        return []
    if "meta[" in module.source and "#[metadata]" not in module.source:
        return [Missing.RELAY_CONSTANTS()]
    if re.search(r"(?m)^ *\.\.\.", module.source):
        return [Missing.PARTS_OF_RELAY()]
    return []


def _sentences(title: str, prose: str) -> list[str]:
    return [*re.split(r"(?<=[.!?;]) +|\n{2,}", prose), title]


def _call(mention: re.Match[str], sentence: str, dialect: str) -> tuple[str, str] | None:
    name, arguments = mention[1], mention[2] or "()"
    if not _are_literals(arguments):
        arguments = "()"
    if name not in PASSES[dialect] and (name not in NEED_ARGUMENTS or arguments == "()"):
        return None
    # "Simplify" or "Inline" may be just a word that starts a sentence.
    around = sentence[max(0, mention.start() - 1) : mention.end() + 6]
    if name.istitle() and not mention.start() and not re.search(r"[`(]| pass| \w+s\b", around):
        return None
    return name, name + arguments


def _are_literals(arguments: str) -> bool:
    code = Code(f"f{arguments}")
    return code.parses and sum(isinstance(n, ast.Name | ast.Attribute) for n in code.nodes) == 1


def _tvmscript(code: Code) -> Module:
    definitions = code.tvmscript
    is_relax = re.search(r"@(R|relax)\.function", code.source)
    classes = [d.name for d in definitions if isinstance(d, ast.ClassDef)]
    if classes:
        value = classes[0]
    elif len(definitions) == 1 and not is_relax:
        value = f'tvm.IRModule({{"main": {definitions[0].name}}})'
    else:
        value = "tvm.IRModule({" + ", ".join(f'"{d.name}": {d.name}' for d in definitions) + "})"
    has_imports = "tvm" in code.imports
    return Module("relax" if is_relax else "tir", f"{code.source}\n\nmod = {value}", has_imports)


def _relay(text: str) -> Module:
    text = re.sub(r"\Afn ?\(", "def @main(", text)
    header = "" if text.startswith("#[version") else '#[version = "0.0.5"]\n'
    literal = (
        f'"""{header}{text}\n"""' if '"""' not in text and "\\" not in text else repr(header + text)
    )
    return Module("relay", f"mod = relay.parse({literal})")
