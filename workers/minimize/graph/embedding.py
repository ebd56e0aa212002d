"""Moves a model between a script's own text and the files beside it."""

import ast
import re

from repro_templates.formats import FORMATS
from repro_templates.formats.onnx import MODEL_FILE
from repro_templates.formats.protocol import INPUTS_FILE
from workers.minimize.graph.model import Outline
from workers.minimize.script.sweep import sweep, unread, unused_imports
from workers.source.nodes import binding, callee, is_check, stores, walk
from workers.source.parsing import expression, parse, statements
from workers.source.tree import Changes, rewrite, unparse

_LOADS = re.compile(r"onnx\.load(_model)?")
_IMPORTS = ast.Import | ast.ImportFrom


def reading_our_model(source: str) -> list[str]:
    """The script, opening `reduced.onnx` for whichever model it opened. Empty if it opens none.

    The first way gives the importer no shapes, since they would tie the model to its inputs.
    """
    tree = ast.parse(source)
    ours = f"onnx.load({MODEL_FILE!r})"
    calls = walk(tree, ast.Call)
    changes: Changes = {call: expression(ours) for call in calls if _LOADS.fullmatch(callee(call))}
    if not changes:
        return []
    shapes: Changes = {}
    for call in calls:
        is_session = callee(call).endswith("InferenceSession") and call.args
        if is_session and "Serialize" not in ast.unparse(call.args[0]):
            changes[call.args[0]] = expression(f"{ours}.SerializeToString()")
        elif callee(call).endswith("from_onnx"):
            shapes |= dict.fromkeys(call.args[1:] if len(call.args) == 2 else ())
            shapes |= dict.fromkeys(k for k in call.keywords if k.arg in ("shape", "shape_dict"))
    freed = sweep(rewrite(tree, changes | shapes), spared=set(unread(tree)))
    return [unparse(freed), unparse(rewrite(tree, changes))]


def checks_follow_the_model(source: str) -> bool:
    """Whether both sides of each check come from the model, so that they change along with it."""
    tree, derived = ast.parse(source), set[str]()

    def follows(node: ast.AST) -> bool:
        names = {name.id for name in walk(node, ast.Name)}
        return bool(names & derived) or MODEL_FILE in ast.unparse(node)

    for statement in sorted(walk(tree, ast.stmt), key=lambda statement: statement.lineno):
        if isinstance(statement, ast.FunctionDef) and follows(statement):
            derived.add(statement.name)
        elif isinstance(statement, ast.Assign) and follows(statement.value):
            derived.update(stores(statement))
    for check in filter(is_check, walk(tree, ast.stmt)):
        sides: list[ast.expr] = []
        for node in ast.walk(check):
            if not sides and isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
            elif not sides and isinstance(node, ast.Call) and len(node.args) >= 2:
                sides = node.args[:2]
        if not sides or not all(map(follows, sides)):
            return False
    return True


def with_inputs(source: str, outline: Outline) -> str:
    """The script, with the model's inputs in code if they can be written."""
    inputs = [tensor for tensor in outline.tensors if not tensor.constant]
    values = parse("{" + ", ".join(f"{t.name!r}: {t.code}" for t in inputs) + "}")
    if not (values and outline.tensors and all(tensor.code for tensor in inputs)):
        return source
    tree, fed = ast.parse(source), f"dict(np.load({INPUTS_FILE!r}))"
    calls = (call for call in walk(tree, ast.Call) if ast.unparse(call) == fed)
    return unparse(rewrite(tree, dict.fromkeys(calls, walk(values, ast.Dict)[0])))


def embedded(source: str, outline: Outline) -> str | None:
    """The script, building the model in code. None if that cannot be written."""
    if not outline.code or not (building := parse(outline.code)):
        return None
    tree = ast.parse(with_inputs(source, outline))
    if any(_LOADS.fullmatch(callee(call)) for call in walk(tree, ast.Call)):
        tree = _without_onnx_loads(tree, building)
    else:
        stem = FORMATS[outline.format].files[0].partition(".")[0]
        opening = re.compile(
            rf"from {stem} import|.*'{re.escape(FORMATS[outline.format].files[0])}'"
        )
        tree.body = [s for s in tree.body if not opening.match(ast.unparse(s))]
    start = next(i for i, s in enumerate([*tree.body, ast.Pass()]) if not isinstance(s, _IMPORTS))
    imports = [*tree.body[:start], *statements("import numpy as np")]
    imports += [statement for statement in building.body if isinstance(statement, _IMPORTS)]
    body = [statement for statement in building.body if not isinstance(statement, _IMPORTS)]
    unique = {ast.unparse(statement): statement for statement in imports}
    tree.body[:start] = [*(unique[text] for text in sorted(unique, key=_import_order)), *body]
    return unparse(rewrite(tree, unused_imports(tree)))


def _import_order(text: str) -> tuple[bool, bool, bool, str]:
    """As in TVM's tests: other packages before TVM, and `import` before `from`."""
    keyword, module, *_ = text.split()
    return module != "__future__", module.startswith("tvm"), keyword == "from", module


def _without_onnx_loads(tree: ast.Module, building: ast.Module) -> ast.Module:
    """A reporter's script may open the model anywhere, and use the name `model` for more."""
    opened = [call for call in walk(tree, ast.Call) if _LOADS.fullmatch(callee(call))]
    named = [s for s in tree.body if (b := binding(s)) and b[0] == "model" and b[1] in opened]
    name = "model" if stores(tree).count("model") == len(named) else "onnx_model"
    for node in walk(building, ast.Name):
        node.id = name if node.id == "model" else node.id
    changes: Changes = dict.fromkeys(opened, ast.Name(name, ast.Load()))
    return rewrite(tree, changes | dict.fromkeys(named if name == "model" else ()))
