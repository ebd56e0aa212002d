"""Code that a script holds as text: TVMScript for `from_source`, or the program of a child."""

import ast
import re
import textwrap
from collections.abc import Callable

from workers.source.edits import Edits
from workers.source.flow import origins
from workers.source.nodes import dotted, walk
from workers.tvm_api.imports import tvmscript_imports

_RUNS_TEXT = re.compile(
    r"(^|\.)(from_source|exec|Popen|check_output|subprocess\.\w+|script\.parse)$"
)
_TRIPLE_QUOTED = re.compile(r"""(?s)\A\w{0,2}(\"\"\"|''')(?:\\\n)?(.*)\1\Z""")
_END_OF_IMPORTS = "# The text begins here.\n"


def implied_imports(text: str) -> str:
    """What `from_source` defines for TVMScript, in the names that the text is written in."""
    return "\n".join(["import tvm", *tvmscript_imports(text, likely_old=False).values(), ""])


def port_texts(source: str, tree: ast.Module, port: Callable[[str], str]) -> str:
    calls = (call for call in walk(tree, ast.Call) if _RUNS_TEXT.search(dotted(call)))
    given = origins(tree, [argument for call in calls for argument in call.args[:1]])
    parts = {part for node in given if isinstance(node, ast.JoinedStr) for part in node.values}
    edits = Edits(source)
    for node in given:
        if not isinstance(node, ast.Constant | ast.JoinedStr) or node in parts:
            continue
        # As it is written, the text keeps its layout, and the fields of an f-string still parse.
        if written := _TRIPLE_QUOTED.match(edits.text(node)):
            edits.replace_within(node, written[2], _ported(written[2], port))
        elif isinstance(text := getattr(node, "value", None), str) and "\n" in text:
            edits.replace(
                node, repr(new) if (new := _ported(text, port)) != text else edits.text(node)
            )
    return edits.result()


def _ported(text: str, port: Callable[[str], str]) -> str:
    code = textwrap.dedent(text)
    if re.search(r"(?m)^(import|from) tvm", code):
        new = port(code)
    else:
        new = port(implied_imports(code) + _END_OF_IMPORTS + code).partition(_END_OF_IMPORTS)[2]
    margin = min(re.findall(r"(?m)^[ \t]*(?=\S)", text), key=len, default="")
    return text if new == code else textwrap.indent(new, margin)
