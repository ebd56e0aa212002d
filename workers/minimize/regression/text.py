"""The text of `test_regression.py`."""

import ast
import builtins
import re

from workers.minimize.publish.writing import formatted
from workers.minimize.script.sweep import unused_imports
from workers.model.observation import Raised
from workers.source.nodes import is_tvmscript, walk
from workers.source.parsing import statements
from workers.source.tree import Changes, rewrite, unparse

COLUMNS = 100
"""As in TVM's own tests."""
_IMPORTS = ast.Import | ast.ImportFrom
_PLAIN_WORDS = re.compile(r"\b[A-Za-z]+(?: [A-Za-z]+\b){2,7}")


def pytest_file(source: str, name: str, hang_seconds: float | None = None, link: str = "") -> str:
    """The script as one test, whose docstring has the `link` to the issue."""
    tree = ast.parse(source)
    last = max((i for i, s in enumerate(tree.body) if isinstance(s, _IMPORTS)), default=-1)
    # What prepares an import, such as an environment variable, must still come before it.
    early = [
        s
        for s in tree.body[: last + 1]
        if isinstance(s, _IMPORTS) or ast.unparse(s).startswith(("os.environ", "sys.path"))
    ]
    body = [statement for statement in tree.body if statement not in early]
    shared: Changes = {g: ast.Nonlocal(g.names) for g in walk(tree, ast.Global)}
    if not any(ast.unparse(s) == "import tvm.testing" for s in early):
        plain = [i for i, s in enumerate(early, 1) if isinstance(s, ast.Import)]
        at = max(plain, default=source.count("from __future__"))
        early[at:at] = statements("import tvm.testing")

    if hang_seconds is None:
        (test,) = statements(f"def test_{name}(): pass")
        assert isinstance(test, ast.FunctionDef)
        test.body = body
    else:
        early[source.count("from __future__") : 0] = statements("import faulthandler")
        (test,) = statements(
            f"def test_{name}(capfd):\n"
            "    with capfd.disabled():\n"
            f"        faulthandler.dump_traceback_later({hang_seconds:g}, exit=True)\n"
            "        try: pass\n"
            "        finally: faulthandler.cancel_dump_traceback_later()"
        )
        assert isinstance(test, ast.FunctionDef)
        walk(test, ast.Try)[0].body = body
    if link:
        test.body.insert(0, ast.Expr(ast.Constant(f"Regression test for {link}")))
    main = statements("if __name__ == '__main__': tvm.testing.main()")
    text = unparse(rewrite(ast.Module([*early, test, *main], []), shared))
    return formatted(re.sub(r"(?m)^(def test_.*:\n)\n", r"\1", text), COLUMNS)


def expecting_refusal(source: str, error: Raised) -> str:
    """The script up to the statement that TVM refuses, which is expected to raise this error."""
    tree = ast.parse(source)
    at = next((i for i, s in enumerate(tree.body) if error.line <= (s.end_lineno or 0)), 0)
    first = tree.body[at]
    # A plain function fails only when some later statement calls it.
    is_called_later = isinstance(first, ast.FunctionDef | ast.ClassDef) and not is_tvmscript(first)
    # TVM's own classes move between releases, and all derive from RuntimeError.
    expected = error.type if hasattr(builtins, error.type) else "RuntimeError"
    if words := _PLAIN_WORDS.search(error.message.rpartition("is false: ")[2]):
        expected += f", match={words[0]!r}"
    pytest, guard = statements(f"import pytest\nwith pytest.raises({expected}): pass")
    assert isinstance(guard, ast.With)
    guard.body = tree.body[at:] if is_called_later else [first]
    refused = ast.Module([*tree.body[:at], guard], [])
    start = next(i for i, s in enumerate(refused.body) if "__future__" not in ast.unparse(s))
    refused.body.insert(start, pytest)
    return unparse(rewrite(refused, unused_imports(refused)))
