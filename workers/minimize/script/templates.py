"""A template asks `repro_templates.compat` what this TVM calls things. A reproduction cannot."""

import ast
from importlib.resources import files

from repro_templates import compat
from workers.porting import for_releases
from workers.source.edits import replaced
from workers.source.nodes import callee, walk

_IMPORT = "from repro_templates import compat"


def without_compat(source: str, version: str, other: str | None) -> str:
    """For plain TVM of that release, and as far as can be of the other."""
    if _IMPORT not in source:
        return source
    names: dict[ast.expr, str] = {}
    for call in walk(ast.parse(source), ast.Call):
        name = getattr(call.args[-1], "value", "") if call.args else ""
        if callee(call) == "compat.find" and name in compat.SPELLINGS:
            names[call] = name
        elif callee(call) == "compat.member" and name in compat.SPELLINGS:
            names[call] = f"{ast.unparse(call.args[0])}.{name}"
    imports = "import tvm\nimport tvm_ffi" if "tvm_ffi" in source else "import tvm"
    source = for_releases(replaced(source, names).replace(_IMPORT, imports), version, other)

    # What is left is pasted in. The minimizer then drops what nothing uses.
    uses = [
        a for a in walk(ast.parse(source), ast.Attribute) if getattr(a.value, "id", "") == "compat"
    ]
    if not uses:
        return source
    text = files("repro_templates").joinpath("compat.py").read_text("utf-8")
    return text + replaced(source, {use: use.attr for use in uses})
