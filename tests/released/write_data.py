"""Has a release's own service investigate a few issues, and saves its database and its backup.

Run it with that release's checkout as the working folder and on `PYTHONPATH`:

    python write_data.py MODEL.onnx FOLDER [MODEL.tflite]

MODEL.onnx must fail on 0.25.0 and pass on 0.26.0. With MODEL.tflite, it also has a pull request
reviewed and two releases compared, which the first release could not do.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.fakes.github import FakeGitHub
from tests.harness.reports import FIXED_IN_0_26, script_report
from tests.harness.stack import Stack

ERROR = "TypeError: Binary operators must have the same datatype for both operands"
ONNX, TFLITE = "https://example.com/net.onnx", "https://example.com/net.tflite"
BUILDER = """\
import onnx

text = '''<ir_version: 8, opset_import: ["" : 17]> g (float[2] x) => (float[2] y) { y = Abs(x) }'''
onnx.save(onnx.parser.parse_model(text), "built.onnx")"""
ISSUES = [
    script_report(FIXED_IN_0_26, ERROR),
    ("[Bug] A model fails", f"Importing {ONNX} gives:\n\n```\n{ERROR}\n```\n"),
    ("[Bug] The ONNX Reciprocal operator is wrong with float16", "Its values are wrong."),
    ("[Bug] A model that I build gives wrong values", f"```python\n{BUILDER}\n```\n"),
]
NEW_TEST = "def test_answer():\n    from tvm import answer\n"


def review_and_compare(stack, history):
    from bot.service.issues import comparisons
    from workers.model.changes import Part

    history.commit("Start", {"README.md": "TVM\n"})
    files = {"python/tvm/answer.py": "# Empty.\n", "tests/python/test_answer.py": NEW_TEST}
    number = len(ISSUES) + 2
    stack.settle(stack.github.open_pull_request("Answer", history.pull_request(number, files)))
    with stack.store.write() as session:
        comparisons._start(session, Part(old="0.25.0", new="0.26.0"), "*#2")
    stack.settle()


def main(model, folder, tflite=None):
    with FakeGitHub() as github, tempfile.TemporaryDirectory() as temporary:
        options = {"links": {ONNX: model}}
        if tflite:
            from tests.harness.history import History

            history = History(Path(temporary, "tvm"))
            history.commit("Begin", {"NOTICE": "TVM\n"})
            options["links"][TFLITE] = tflite
            options |= {"tvm_git": str(history.folder), "auto_review": True}
        with Stack(github, temporary, **options) as stack:
            for issue in ISSUES:
                stack.settle(github.open_issue(*issue))
            if tflite:
                stack.settle(github.open_issue("[Bug] A TFLite model fails", f"See {TFLITE}"))
                review_and_compare(stack, history)
            folder.mkdir(exist_ok=True)
            stack.run("backup", folder / "backup.zip").check_returncode()
            with closing(sqlite3.connect(stack.settings.home / "tvm-repro.sqlite")) as database:
                (folder / "database.sql").write_text("\n".join(database.iterdump()) + "\n")


if __name__ == "__main__":
    main(*(Path(name).absolute() for name in sys.argv[1:]))
