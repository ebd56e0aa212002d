"""The changes of API that are more than a name. Each takes the source and its tree."""

import ast
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from repro_templates.compat import CPU_KINDS, TARGET_KINDS, kind_of
from workers.source.edits import Edits
from workers.source.flow import origins
from workers.source.names import full_name, imported
from workers.source.nodes import dotted, walk
from workers.tvm_api.legacy import BUILD_CONFIG
from workers.tvm_api.targets import parse_target

Edit = Callable[[str, ast.Module], str]

_PRIM_FUNC = re.compile(r"tvm\.script\.(?:parser\.)?(tirx?)\.prim_func")
_TARGET_WITH_OPTIONS = re.compile(rf"({'|'.join(TARGET_KINDS)})( +--?\S+)+ *")


def tvm_calls(tree: ast.Module) -> Iterator[tuple[ast.Call, str]]:
    """Each call of a name of TVM's, with that name in full."""
    bound = imported(tree)
    named = ((call, full_name(call.func, bound) or "") for call in walk(tree, ast.Call))
    return ((call, name) for call, name in named if name.startswith("tvm"))


def modernize(source: str, tree: ast.Module) -> str:
    """Up to 0.7, devices were contexts, intrinsics had bare names, and options a `build_config`."""
    edits = Edits(source)
    for call, name in tvm_calls(tree):
        for keyword in call.keywords:
            if keyword.arg == "ctx":
                start = edits.span(keyword)[0]
                edits.splice(start, start + len("ctx"), "device")
        match call.args:
            case [_, ast.Constant(value=str(bare)) as intrinsic, *_] if bare.isidentifier():
                if re.search(r"\.call(_pure)?_intrin$", name):
                    edits.replace_within(intrinsic, bare, f"tir.{bare}")
        is_known = all(keyword.arg in BUILD_CONFIG for keyword in call.keywords)
        if name in ("tvm.build_config", "tvm.target.build_config") and is_known:
            edits.replace(call, f"tvm.transform.PassContext(config={_config(call)})")
    return edits.result()


def _config(call: ast.Call) -> str:
    sections: dict[str, Any] = {}
    for keyword in call.keywords:
        section, *option = BUILD_CONFIG[keyword.arg or ""]
        if option:
            inner = sections.setdefault(section, ast.Dict([], []))
            inner.keys.append(ast.Constant(option[0]))
            inner.values.append(keyword.value)
        else:
            sections[section] = keyword.value
    return ast.unparse(ast.Dict([*map(ast.Constant, sections)], [*sections.values()]))


def _prim_funcs(tree: ast.Module) -> Iterator[tuple[ast.expr, ast.Call, bool]]:
    """Each `prim_func` decorator, the same as a call, and whether it is one to be scheduled."""
    bound = imported(tree)
    for function in walk(tree, ast.FunctionDef):
        for mark in function.decorator_list:
            call = mark if isinstance(mark, ast.Call) else ast.Call(mark, [], [])
            if found := _PRIM_FUNC.fullmatch(full_name(call.func, bound) or ""):
                yield mark, call, found[1] == "tir" or ".sblock(" in ast.unparse(function)


def _with_options(call: ast.Call, *added: str) -> str:
    options = [*(ast.unparse(k) for k in call.keywords if k.arg != "s_tir"), *added]
    return ast.unparse(call.func) + (f"({', '.join(options)})" if options else "")


def _is_marked(call: ast.Call) -> bool:
    return any(keyword.arg == "s_tir" for keyword in call.keywords)


def mark_schedulable(source: str, tree: ast.Module) -> str:
    edits = Edits(source)
    for mark, call, is_schedulable in _prim_funcs(tree):
        if is_schedulable and not _is_marked(call):
            edits.replace(mark, _with_options(call, "s_tir=True"))
    return edits.result()


def unmark_schedulable(source: str, tree: ast.Module) -> str:
    edits = Edits(source)
    for mark, call, _ in _prim_funcs(tree):
        if _is_marked(call):
            edits.replace(mark, _with_options(call))
    return edits.result()


def _strings(tree: ast.Module, values: list[ast.AST]) -> dict[ast.Constant, str]:
    constants = (node for node in origins(tree, values) if isinstance(node, ast.Constant))
    return {node: node.value for node in constants if isinstance(node.value, str)}


def targets_as_dicts(source: str, tree: ast.Module) -> str:
    """Options are no longer parsed out of a string, and a target no longer names a device."""
    edits = Edits(source)
    given: list[ast.AST] = [k for k in walk(tree, ast.keyword) if k.arg == "target"]
    for call, name in tvm_calls(tree):
        module, _, last = name.rpartition(".")
        if name == "tvm.device" and call.args:
            _name_the_device(edits, tree, call.args[0])
        elif module == "tvm.target" and last in TARGET_KINDS and not (call.args or call.keywords):
            edits.replace(call, f'tvm.target.Target("{last}")')
        else:
            given += [*call.args, *call.keywords]
    formatted = {part for string in walk(tree, ast.JoinedStr) for part in string.values}
    joined = {side for node in walk(tree, ast.BinOp) for side in (node.left, node.right)}
    for node, text in _strings(tree, given).items():
        if _TARGET_WITH_OPTIONS.fullmatch(text) and node not in formatted | joined:
            edits.replace(node, json.dumps(parse_target(text)).replace(": true", ": True"))
    return edits.result()


def _name_the_device(edits: Edits, tree: ast.Module, value: ast.expr) -> None:
    names = _strings(tree, [value]).values()
    is_target = any(name in CPU_KINDS or _TARGET_WITH_OPTIONS.fullmatch(name) for name in names)
    if isinstance(value, ast.Constant) and is_target:
        kind = kind_of(value.value)
        edits.replace(value, '"cpu"' if kind in CPU_KINDS else f'"{kind}"')
    elif dotted(value).endswith(".kind.name"):
        edits.replace(value, f'{edits.text(value)}.replace("llvm", "cpu")')
    elif is_target and not dotted(value).endswith(".replace"):
        kind = f"tvm.target.Target({edits.text(value)}).kind.name"
        edits.replace(value, f'{kind}.replace("llvm", "cpu")')
