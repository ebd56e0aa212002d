"""The tests that TVM already has for the operators whose converters a change edits."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from workers.changes.change import Change
from workers.changes.own_tests import OwnTests, edited_tests, gather_tests, tests_in
from workers.model.builds import Pair
from workers.model.changes import Difference, OwnTest, Status
from workers.trials.runner import Runner

MOST_IN_A_FILE = 8
_ONNX_FILE = "tests/python/relax/test_frontend_onnx.py"
_TORCH_FILES = (
    "tests/python/relax/test_frontend_from_exported_program.py",
    "tests/python/relax/test_frontend_from_fx.py",
)
_OTHER_IR = re.compile(r"Structural ?Equal", re.IGNORECASE)


@dataclass
class ExistingResults:
    ran: int = 0
    broken: list[Difference] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    """They only expect the IR that the importer made before, which says nothing of results."""
    late: int = 0


def existing_tests(change: Change, release: str | None, operators: Collection[str]) -> OwnTests:
    """Those that name one of the operators, and that the change leaves as they are."""
    onnx = [operator for operator in operators if operator[0].isupper()]
    torch = [
        operator.partition(".")[0].strip("_") for operator in operators if operator not in onnx
    ]

    def choose(old: list[ast.stmt], new: list[ast.stmt]) -> dict[str, bool]:
        edited = edited_tests(old, new)
        names = (name for name in naming(new, [*onnx, *torch]) if name not in edited)
        return dict.fromkeys(list(names)[:MOST_IN_A_FILE], False)

    files = [*[_ONNX_FILE] * bool(onnx), *(_TORCH_FILES if torch else ())]
    return gather_tests(change, release, files, choose)


def naming(body: list[ast.stmt], operators: Collection[str]) -> list[str]:
    """The tests that have an operator in their name, and then those that have it as a string."""
    named, mentioning = [], []
    for name, test in tests_in(body).items():
        strings = {node.value for node in ast.walk(test) if isinstance(node, ast.Constant)}
        if any(re.search(f"(?i)_{'_?'.join(map(re.escape, o))}(_|$)", name) for o in operators):
            named.append(name)
        elif not strings.isdisjoint(operators):
            mentioning.append(name)
    return named + mentioning


def run_existing(tests: OwnTests, runner: Runner, pair: Pair) -> ExistingResults:
    """One is broken if it passes without the change and fails with it, twice in new sandboxes."""

    def broken(rows: Collection[OwnTest]) -> list[OwnTest]:
        return [row for row in rows if (row.before, row.after) == (Status.PASSED, Status.FAILED)]

    first = tests.run(runner, pair)
    found = ExistingResults(sum(row.before == Status.PASSED for row in first.rows))
    found.late = len(first.late)
    runner.lab.release(pair.without.build, pair.having.build)
    again = OwnTests({row.name: False for row in broken(first.rows)}, tests.files)
    for row in broken(again.run(runner, pair).rows):
        name = row.name.rpartition("/")[2]
        if _OTHER_IR.search(row.summary):
            found.outdated.append(name)
        else:
            found.broken.append(Difference(name=name, summary=row.summary, cause=row.summary))
    return found
