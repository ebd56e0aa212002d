"""Scripts for reports that bring a model or a module, but no script of their own."""

import re
from functools import cache
from importlib.resources import files

_SNIPPET = re.compile(r"^from repro_templates\.templates\.snippets\.(\w+) import .*", re.MULTILINE)


@cache
def template_source(name: str) -> str:
    """The text of a template, such as `onnx_model`, with its snippets pasted in."""
    text = files(__name__).joinpath(f"{name}.py").read_text("utf-8")
    return _SNIPPET.sub(lambda found: template_source(f"snippets/{found[1]}"), text)
