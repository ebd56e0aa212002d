"""Applies the table of renames, one release after another."""

import ast
import difflib
import functools
import json
import re
from collections.abc import Sequence

from packaging.version import Version

from workers.model.case import Program
from workers.porting.names import rename
from workers.source.edits import Edits
from workers.source.names import full_name, imported
from workers.tvm_api import renames as rules
from workers.tvm_api.renames import has
from workers.tvm_api.targets import parse_target

_PRIM_FUNC = ("tvm.script.tir.prim_func", "tvm.script.tirx.prim_func")
_TARGET_WITH_OPTIONS = re.compile(r"(llvm|c|cuda|rocm|opencl|metal|vulkan|webgpu)( +--?\S+)+ *")


def port(program: Program, version: str) -> Program:
    """The program in the names of that release; the same program where no rule applies."""
    if program.origin == "template":  # written for every release
        return program
    try:
        return program.but(source=_port(program.source, version))
    except (SyntaxError, ValueError, RecursionError):
        return program


def diff(before: Program, after: Program) -> str:
    lines = difflib.unified_diff(before.source.splitlines(), after.source.splitlines(), n=0)
    return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))


@functools.lru_cache(maxsize=256)
def _port(source: str, version: str) -> str:
    if "tvm" not in source:
        return source
    source = _calls(source, version)
    releases = sorted({rule.since for rule in (*rules.NAMES, *rules.MEMBERS)}, key=Version)
    steps = [(since, True) for since in releases if has(version, since)]
    steps += [(since, False) for since in reversed(releases) if not has(version, since)]
    for since, forward in steps:
        source = rename(source, _table(rules.NAMES, since, forward))
        source = _members(source, _table(rules.MEMBERS, since, forward))
    if not has(version, rules.COMPILE_SINCE):
        relax = re.search(r"\brelax\b", source)
        source = rename(source, {"tvm.compile": "tvm.relax.build" if relax else "tvm.build"})
        source = _members(source, {"relax_pipeline": "pipeline"})
    return source


def _table(renames: Sequence[rules.Rename], since: str, forward: bool) -> dict[str, str]:
    direction = "forward" if forward else "backward"
    chosen = [rule for rule in renames if rule.since == since and rule.only in (None, direction)]
    return {r.old: r.new for r in chosen} if forward else {r.new: r.old for r in chosen}


def _members(source: str, table: dict[str, str]) -> str:
    if not any(name in source for name in table):
        return source
    edits = Edits(source)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr in table:
            end = edits.span(node)[1]
            edits.splice(end - len(node.attr), end, table[node.attr])
        elif isinstance(node, ast.keyword) and node.arg and node.arg in table:
            start = edits.span(node)[0]
            edits.splice(start, start + len(node.arg), table[node.arg])
    return edits.result()


def _calls(source: str, version: str) -> str:
    """The two changes that are more than a name: `s_tir=True`, and targets as dicts."""
    tree, edits = ast.parse(source), Edits(source)
    bound, modern = imported(tree), has(version, rules.S_TIR_SINCE)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            for decorator in node.decorator_list:
                call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
                if (name := full_name(call.func, bound)) not in _PRIM_FUNC:
                    continue
                options = [ast.unparse(k) for k in call.keywords if k.arg != "s_tir"]
                stated = len(options) < len(call.keywords)
                blocks = name == _PRIM_FUNC[0] or ".sblock(" in ast.unparse(node)
                if modern and blocks and not stated:
                    options.append("s_tir=True")
                elif modern or not stated:
                    continue
                listed = f"({', '.join(options)})" if options else ""
                edits.replace(decorator, ast.unparse(call.func) + listed)
        elif modern and isinstance(node, ast.Call | ast.Assign):
            for value in _direct_values(node):
                text = value.value if isinstance(value, ast.Constant) else None
                if isinstance(text, str) and _TARGET_WITH_OPTIONS.fullmatch(text):
                    options_text = json.dumps(parse_target(text)).replace(": true", ": True")
                    edits.replace(value, options_text)
    return edits.result()


def _direct_values(node: ast.Call | ast.Assign) -> list[ast.expr]:
    if isinstance(node, ast.Assign):
        return [node.value]
    return [*node.args, *(keyword.value for keyword in node.keywords)]
