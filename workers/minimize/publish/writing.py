"""The text of `repro.py`."""

import ast
import base64
import re
import subprocess
from collections.abc import Mapping

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from workers.errors import Fault
from workers.minimize.script.size import LINE_LENGTH
from workers.source.nodes import callee, walk
from workers.source.parsing import statements
from workers.source.tree import Changes, rewrite, unparse

_IMPORTS = ast.Import | ast.ImportFrom


def formatted(source: str, columns: int = LINE_LENGTH) -> str:
    command = [
        find_ruff_bin(),
        "format",
        "--isolated",
        "--no-cache",
        f"--line-length={columns}",
    ]
    try:
        done = subprocess.run(
            [*command, "-"], input=source, capture_output=True, encoding="utf-8", timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Fault(f"ruff could not format the reproduction: {error}") from error
    return source if done.returncode else done.stdout


def _header(tree: ast.Module) -> int:
    """How many statements there are up to the end of the leading imports."""
    return next((i for i, s in enumerate(tree.body) if not isinstance(s, _IMPORTS)), len(tree.body))


def with_setup(source: str, modules: str, setup: str) -> str:
    """With more modules imported, and some statements just after the imports."""
    tree = ast.parse(source)
    end, futures = _header(tree), source.count("from __future__")
    known = set(map(ast.unparse, tree.body[:end]))
    tree.body[end:end] = statements(setup)
    tree.body[futures:futures] = [s for s in statements(modules) if ast.unparse(s) not in known]
    return unparse(tree)


def seeded(source: str) -> str:
    """Draws what the trials drew: they seed whatever the script leaves unseeded."""
    tree = ast.parse(source)
    calls = [call for call in walk(tree, ast.Call) if not (call.args or call.keywords)]
    unseeded = sorted(
        (c for c in calls if callee(c).endswith("default_rng")), key=lambda c: c.lineno
    )
    seeds: Changes = {c: ast.Call(c.func, [ast.Constant(i)], []) for i, c in enumerate(unseeded)}
    source = unparse(rewrite(tree, seeds))
    for draws, seed in (
        (r"\bnp\.random\.(?!default_rng|RandomState)", "np.random.seed"),
        (r"\btorch\.(rand|nn\.(?!Module|Parameter|functional))", "torch.manual_seed"),
    ):
        if re.search(draws, source) and seed not in source:
            source = with_setup(source, "", f"{seed}(0)")
    return source


def with_files(source: str, files: Mapping[str, bytes]) -> str:
    """Holds the bytes of a file that it only reads whole, and writes the others first."""
    writes = []
    for name, content in files.items():
        reading = f"open({name!r}, 'rb').read()"
        if source.count(reading) == source.count(name) == 1:
            source = source.replace(reading, f"bytes.fromhex({content.hex()!r})")
        else:
            text = base64.b64encode(content).decode()
            writes.append(f"Path({name!r}).write_bytes(base64.b64decode({text!r}))")
    modules = "import base64\nfrom pathlib import Path"
    return with_setup(source, modules, "\n".join(writes)) if writes else source


def repeated(source: str, times: int) -> str:
    tree = ast.parse(source)
    imports = [statement for statement in tree.body if isinstance(statement, _IMPORTS)]
    (loop,) = statements(f"for _ in range({times}): pass")
    assert isinstance(loop, ast.For)
    loop.body = [statement for statement in tree.body if statement not in imports]
    return unparse(ast.Module([*imports, loop], []))


def with_message(source: str) -> str:
    """TVM's own hook hides the errors of TVMScript."""
    return with_setup(source, "import sys", "sys.excepthook = sys.__excepthook__")


def with_watchdog(source: str, seconds: float) -> str:
    """It has a thread of its own, so it fires even while native code holds the GIL."""
    setup = f"faulthandler.dump_traceback_later({seconds:g}, exit=True)"
    return with_setup(source, "import faulthandler", setup)


def script(source: str) -> str:
    tree = ast.parse(source)
    end = _header(tree)
    parts = (unparse(ast.Module(part, [])) for part in (tree.body[:end], tree.body[end:]))
    return formatted("\n".join(parts))
