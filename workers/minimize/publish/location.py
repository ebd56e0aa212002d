"""Where in TVM's tests a regression test would belong, and what it would be called."""

import ast
import re

from workers.source.nodes import callee, walk

_PASS = re.compile(r"\b(relax|relay|s_tir|tirx|tir)\.transform\.([A-Z]\w+)$")
_ONNX_OPERATOR = re.compile(r"(?m)^ +[\w, ]+ = ([A-Z]\w+) [<(]")
_PASS_FILES = {
    "relax": "relax/test_transform_{}.py",
    "relay": "relay/test_pass_{}.py",
    "s_tir": "s_tir/transform/test_s_tir_transform_{}.py",
    "tirx": "tirx-transform/test_tir_transform_{}.py",
    "tir": "tir-transform/test_tir_transform_{}.py",
}
_SCAFFOLDING = {"InferType", "Normalize"}
_AREAS = (
    (r"relay\.frontend\.from_onnx", "onnx", "frontend/onnx/test_forward.py"),
    (r"from_onnx", "onnx", "relax/test_frontend_onnx.py"),
    (r"from_exported_program", "torch", "relax/test_frontend_from_exported_program.py"),
    (r"from_fx", "torch", "relax/test_frontend_from_fx.py"),
    (r"\bint_set\(", "int_set", "arith/test_arith_intset.py"),
    (r"\bAnalyzer\(", "analyzer", "arith/test_arith_simplify.py"),
    (r"\brelay\b", "relay", "relay/test_backend_graph_executor.py"),
    (r"\brelax\b.*\b(build|compile)\(", "build", "relax/test_vm_build.py"),
    (r"\b(build|compile)\(", "{target}", "codegen/test_target_codegen_{target}.py"),
    (r"\bSchedule\(", "schedule", "s_tir/schedule/test_tir_schedule_error.py"),
    (r"\bR\.function", "parser", "relax/test_tvmscript_parser.py"),
    (r"\bprim_func", "parser", "tvmscript/test_tvmscript_parser_tir.py"),
)


def _snake(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[^a-z0-9]+", "_", words.lower())


def _passes(source: str) -> list[tuple[str, str]]:
    """Each with its home, in the order in which they are applied."""
    calls = walk(ast.parse(source), ast.Call)
    applied = {call.func: call for call in calls}
    made = [
        (applied.get(call, call), found) for call in calls if (found := _PASS.search(callee(call)))
    ]
    made.sort(key=lambda pair: (pair[0].end_lineno, pair[0].end_col_offset))
    return [(found[1], found[2]) for _, found in made]


def locate(source: str, target: str, guilty_pass: str | None) -> tuple[str, str | None]:
    """The test's name without `test_`, and its file, which may be a new one."""
    passes = [found for found in _passes(source) if found[1] not in _SCAFFOLDING]
    guilty = [found for found in passes if found[1] == (guilty_pass or "").rpartition(".")[2]]
    if passes and (guilty or "from_onnx" not in source or "compile(" not in source):
        home, name = (guilty or passes)[-1]
        return (
            f"{_snake(name)}_regression",
            f"tests/python/{_PASS_FILES[home].format(_snake(name))}",
        )
    kind = _snake((re.findall(r"[a-z]\w*", target.replace("kind", "")) or ["llvm"])[0])
    operators = _ONNX_OPERATOR.findall(source) if "parse_model" in source else []
    for pattern, topic, file in _AREAS:
        if re.search(pattern, source, re.DOTALL):
            words = list(dict.fromkeys(map(_snake, operators)))[:3] or [topic.format(target=kind)]
            return "_".join([*words, "regression"]), f"tests/python/{file.format(target=kind)}"
    return "regression", None
