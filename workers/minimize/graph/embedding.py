"""Moves a model between a script's own text and the files beside it."""

import ast
import re

from repro_templates.formats.onnx import MODEL_FILE
from repro_templates.formats.protocol import INPUTS_FILE
from workers.minimize.graph.model import Outline
from workers.minimize.script.sweep import sweep, unread, unused_imports
from workers.source.nodes import binding, callee, is_check, stores, walk
from workers.source.parsing import expression, statements
from workers.source.tree import Changes, rewrite, unparse

_LOADS = re.compile(r"onnx\.load(_model)?")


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


def embedded(source: str, outline: Outline) -> str | None:
    """The script, building the model and its inputs in code. None if they cannot be written."""
    inputs = [tensor for tensor in outline.tensors if not tensor.constant]
    if not outline.code or (INPUTS_FILE in source and not all(tensor.code for tensor in inputs)):
        return None
    try:
        building = ast.parse(outline.code)
        values = expression("{" + ", ".join(f"{t.name!r}: {t.code}" for t in inputs) + "}")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    tree = ast.parse(source)
    opened = [call for call in walk(tree, ast.Call) if _LOADS.fullmatch(callee(call))]
    named = [s for s in tree.body if (b := binding(s)) and b[0] == "model" and b[1] in opened]
    name = "model" if stores(tree).count("model") == len(named) else "onnx_model"
    for node in walk(building, ast.Name):
        node.id = name if node.id == "model" else node.id

    changes: Changes = dict.fromkeys(opened, ast.Name(name, ast.Load()))
    changes |= dict.fromkeys(named if name == "model" else ())
    fed = f"dict(np.load({INPUTS_FILE!r}))"
    changes |= {call: values for call in walk(tree, ast.Call) if ast.unparse(call) == fed}
    tree = rewrite(tree, changes)
    imports = ast.Import | ast.ImportFrom
    start = next(i for i, s in enumerate([*tree.body, ast.Pass()]) if not isinstance(s, imports))
    tree.body[start:start] = building.body
    if "import numpy as np" not in source:
        tree.body.insert(source.count("from __future__"), *statements("import numpy as np"))
    return unparse(rewrite(tree, unused_imports(tree)))
