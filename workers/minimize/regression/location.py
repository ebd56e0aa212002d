"""Where in TVM's tests a regression test would belong, and what it would be called."""

import ast
import re
from collections.abc import Sequence

from repro_templates.compat import PASS_HOMES, kind_of
from workers.minimize.script import schedules
from workers.model.observation import Frame
from workers.source.nodes import callee, dotted, walk
from workers.tvm_api import suite

Home = tuple[str, str]
"""What the test is about, and its file."""

_PASS = re.compile(rf"\b({'|'.join(PASS_HOMES)})\.transform\.([A-Z]\w+)$")
_OPERATOR = re.compile(
    r"(?m)^ +(?:\[.*\] *)?[\w, \"/.:]+ = ([A-Z]\w+) ?[<(]|\bBuiltinOperator\.(\w+)"
)
_CHOICE = re.compile(r'[<,] ?\w+ = "(\w+)"(?=[,>])')
"""An attribute in ONNX's text that chooses a mode, such as `auto_pad = "SAME_LOWER"`."""
_SCAFFOLDING = {"InferType", "Normalize"}
_AREAS = (
    (r"\bint_set\(", "int_set", "sym/test_sym_intset.py"),
    (r"\bAnalyzer\(", "analyzer", "sym/test_sym_simplify.py"),
    (r"\brelay\b.*\bis_op\(", "pattern", "relay/test_dataflow_pattern.py"),
    (r"\bis_op\(", "pattern", "relax/test_dataflow_pattern.py"),
    (r"\brelay\b", "relay", "relay/test_backend_graph_executor.py"),
    (r"\brelax\b.*\b(build|compile)\(", "build", "relax/test_vm_build.py"),
    (r"\b(build|compile)\(", "{target}", "codegen/test_target_codegen_{target}.py"),
    (r"\bR\.function", "parser", "relax/test_tvmscript_parser.py"),
    (r"\bprim_func", "parser", "tvmscript/test_tvmscript_parser_tir.py"),
)


def locate(
    source: str, target: str, guilty_pass: str | None, frames: Sequence[Frame] = ()
) -> tuple[str, str | None]:
    """What the test is about, for its name, and its file, which may be a new one.

    `frames` are those of TVM in which the failure arose, innermost last.
    """
    tree, guilty = ast.parse(source), (guilty_pass or "").rpartition(".")[2]
    passes, steps = _passes(tree), _primitives(tree, source)
    importer = _importer(tree, source)
    compiles = re.search(r"\b(build|compile)\(", source)
    found = (
        (passes | steps).get(guilty)
        or (importer if any("/frontend/" in frame.file for frame in frames) else None)
        # What is left of a minimal case is what the failure needs.
        or (None if compiles else _last(passes))
        or suite.tests_of([frame.file for frame in frames])
        or importer
        or _last(passes)
        or (None if frames and compiles else _last(steps))
        or _area(source, target)
    )
    return found or ("", None)


def _snake(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[^a-z0-9]+", "_", words.lower())


def _last(locations: dict[str, Home]) -> Home | None:
    return next(reversed(locations.values()), None)


def _passes(tree: ast.Module) -> dict[str, Home]:
    """In the order in which they are applied."""
    calls = walk(tree, ast.Call)
    applied = {call.func: call for call in calls}
    made = [(applied.get(c, c), found) for c in calls if (found := _PASS.search(callee(c)))]
    made.sort(key=lambda pair: (pair[0].end_lineno, pair[0].end_col_offset))
    return {
        name: (_snake(name), suite.file_for(suite.PASS_FILES[home], _snake(name)))
        for home, name in (found.groups() for _, found in made)
        if name not in _SCAFFOLDING
    }


def _primitives(tree: ast.Module, source: str) -> dict[str, Home]:
    home = suite.schedule_dialect(source)
    names = map(schedules.primitive, schedules.steps(tree).values())
    return {
        name: (name, suite.file_for(suite.SCHEDULE_FILES[home], name))
        for name in names
        if not name.startswith(("get_", "work_on", "show"))
    }


def _importer(tree: ast.Module, source: str) -> Home | None:
    """The test is named after the model's operators."""
    names = [dotted(call) for call in walk(tree, ast.Call)]
    for importer, file in suite.IMPORTER_FILES.items():
        if any(name.endswith(importer) for name in names):
            operators = [max(found) for found in _OPERATOR.findall(source)]
            operators += [c.name for c in walk(tree, ast.ClassDef) if "torch" in source]
            words = list(dict.fromkeys(map(_snake, operators)))[:3]
            words += map(_snake, _CHOICE.findall(source)[:1])
            return "_".join(words) or importer.rpartition("from_")[2], f"tests/python/{file}"
    return None


def _area(source: str, target: str) -> Home | None:
    kind = _snake(kind_of(target))
    for pattern, topic, file in _AREAS:
        if re.search(pattern, source, re.DOTALL):
            return topic.format(target=kind), f"tests/python/{file.format(target=kind)}"
    return None
