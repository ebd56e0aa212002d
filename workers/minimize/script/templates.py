"""A template asks `repro_templates.compat` what this TVM calls things. A reproduction cannot."""

import ast
import re

from repro_templates import compat
from workers.porting import for_releases
from workers.source.edits import replaced
from workers.source.nodes import callee, dotted, strings, walk

_IMPORT = "from repro_templates import compat"
_PASS = re.compile(rf"({'|'.join(compat.PASS_HOMES)})\.([A-Z]\w+)")


def without_compat(source: str, version: str, other: str | None) -> str:
    """For plain TVM of that release, and of the other. Its arguments must be written into it."""
    if _IMPORT not in source:
        return source
    tree = ast.parse(source)
    named = next(filter(None, map(_PASS.fullmatch, strings(tree))), None)
    plain: dict[ast.expr, str] = {
        table: repr(getattr(compat, table.attr))
        for table in walk(tree, ast.Attribute)
        if dotted(table.value) == "compat" and table.attr.isupper()
    }
    for call in walk(tree, ast.Call):
        match callee(call), call.args:
            case "compat.find", [ast.Constant(value=str(name))]:
                plain[call] = name
            case "compat.member", [owner, ast.Constant(value=str(name))]:
                plain[call] = f"{ast.unparse(owner)}.{name}"
            case "compat.kind_of", [target]:
                plain[call] = f"tvm.target.Target({ast.unparse(target)}).kind.name"
            case "compat.find_pass", _:
                plain[call] = f"tvm.{named[1]}.transform.{named[2]}()" if named else "None"
    imports = "import tvm\nimport tvm_ffi" if "tvm_ffi" in source else "import tvm"
    return for_releases(replaced(source, plain).replace(_IMPORT, imports), version, other)
