"""Finish code that stops short, from what the rest of the report says."""

import ast
import re
from dataclasses import replace

from bot.intake.assembly.drivers import Module
from bot.intake.assembly.imports import import_for
from bot.intake.text.code import Code
from bot.intake.text.document import Piece
from workers.reasons.intake import Described, Repair
from workers.source.edits import replaced
from workers.source.nodes import dotted, strings

_MODULE_NAMES = ("mod", "module", "ir_mod", "ir_module", "irmod")
_MAX_STEPS = 50


def supply_module(script: Piece, module: Module) -> Piece:
    """A script's undefined `mod` is the module that is pasted beside it."""
    names = [name for name in script.code.undefined if name in _MODULE_NAMES]
    if len(names) != 1:
        return script
    source = re.sub(r"(?m)^mod = ", f"{names[0]} = ", module.source)
    change = Repair.MODULE(name=names[0])
    return replace(
        script, code=Code(f"{source}\n{script.code.source}"), changes=(*script.changes, change)
    )


def call_each_function(piece: Piece) -> list[Piece]:
    """Where a script calls none of its functions: the script with a call of each in turn."""
    body = piece.code.tree.body
    functions = [n for n in body if isinstance(n, ast.FunctionDef) and not n.decorator_list]
    outside = {dotted(n) for node in body if node not in functions for n in ast.walk(node)}
    if any(node.name in outside or node.name.startswith("test") for node in functions):
        return []
    used = {node.id for node in piece.code.nodes if isinstance(node, ast.Name)}
    return [
        replace(
            piece,
            code=Code(f"{piece.code.source}\n\n{node.name}()"),
            changes=(*piece.changes, Repair.CALL(function=node.name)),
            description=Described.CALLING(script=piece.description, function=node.name),
        )
        for node in functions
        if node.name not in used and len(node.args.args) == len(node.args.defaults)
    ]


def steps_in_prose(definitions: list[Piece], prose: str) -> Piece | None:
    """Inline code, such as `run(-5)`, that puts the pasted definitions to use."""
    known = {name for piece in definitions for name in piece.code.defined}
    own = {name for name in known if import_for(name, "") is None}
    steps, made = [], set[str]()
    for span in re.findall(r"`([^`\n]{3,300})`", prose)[:_MAX_STEPS]:
        code = Code(span)
        if not (code.is_program_text and code.acts and own.intersection(code.undefined)):
            continue
        if any(name not in known and import_for(name, "") is None for name in code.undefined):
            if made.intersection(code.undefined):
                return None  # some of the steps would not be the reporter's case
            continue
        steps.append(span)
        made |= code.defined
        known |= made
        own |= made
    # Naming a TVMScript function with its parameters is no call of it.
    scripted = {node.name for piece in definitions for node in piece.code.tvmscript}
    steps = [step for step in steps if re.split(r"[.(]", step)[0] not in scripted]
    if not steps:
        return None
    return Piece(Code("\n".join(steps)), changes=(Repair.STEPS(),))


def with_changed_line(script: Piece, pieces: list[Piece]) -> Piece | None:
    """The script as in "now change that line to `N = 2`"."""
    for piece in pieces:
        match piece.code.tree.body:
            case [ast.Assign(targets=[ast.Name(id=name)])] if name not in piece.code.undefined:
                asked = re.search(r"chang|\bset|replac|switch", piece.context, re.IGNORECASE)
            case _:
                continue
        for node in script.code.tree.body if asked else []:
            if isinstance(node, ast.Assign) and dotted(node.targets[0]) == name:
                edit: dict[ast.stmt, str] = {node: piece.code.source.rstrip()}
                source = replaced(script.code.source, edit)
                changes = (*script.changes, Repair.VARIABLE(name=name))
                return replace(script, code=Code(source), changes=changes)
    return None


def saving_its_model(script: Piece) -> tuple[Piece, str] | None:
    """A script that builds an ONNX model, made to save it; and the file's name."""
    code = script.code
    saves = (call for call in code.calls if re.search(r"save(_model)?$|export$", dotted(call)))
    if name := next((s for call in saves for s in strings(call) if s.endswith(".onnx")), None):
        return script, re.split(r"[\\/]", name)[-1] if name.startswith(("/", "~")) else name
    for node in reversed(code.tree.body):
        if isinstance(node, ast.Assign) and dotted(node.value).endswith(
            ("make_model", "parse_model")
        ):
            saving = f'{code.source}onnx.save({dotted(node.targets[0])}, "model.onnx")'
            return replace(script, code=Code(saving)), "model.onnx"
    return None
