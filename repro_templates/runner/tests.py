"""A pytest-style file exits 0 unless something calls its tests."""

import ast
import re
from pathlib import Path
from typing import Any

from repro_templates.probes.devices import NoDevice
from repro_templates.probes.recorder import Recorder


def uncalled_tests(tree: ast.Module) -> bool:
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return any(_is_test(node) and getattr(node, "name", "") not in used for node in tree.body)


def _is_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return not node.decorator_list and any(map(_is_test, node.body))
    if not isinstance(node, ast.FunctionDef) or not node.name.startswith("test"):
        return False
    return not any(re.search(r"prim_func|\.function", ast.unparse(d)) for d in node.decorator_list)


def run_tests(script: Path, recorder: Recorder) -> int:
    """pytest finds the module already imported, with the probes in it."""
    import pytest

    class Watcher:
        def pytest_runtest_makereport(self, call: Any) -> None:
            if call.excinfo and not isinstance(call.excinfo.value, NoDevice):
                recorder.raised(call.excinfo.value)

    options = ["-q", "-s", "--tb=short", "--assert=plain", "--runxfail"]
    for plugin in ("cacheprovider", "faulthandler"):
        options += ["-p", f"no:{plugin}"]
    if "tvm.testing.param" in script.read_text():
        options += ["-p", "tvm.testing.plugin"]
    return int(pytest.main([*options, script.name], plugins=[Watcher()]))
