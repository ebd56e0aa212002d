"""Code that templates share. It is pasted into them, since a reproduction must run alone."""

import re
from importlib.resources import files

_IMPORT = re.compile(r"^from repro_templates\.snippets\.(\w+) import .*", re.MULTILINE)


def template_source(name: str) -> str:
    text = files("repro_templates").joinpath(name).read_text("utf-8")
    return _IMPORT.sub(lambda found: template_source(f"snippets/{found[1]}.py"), text)
