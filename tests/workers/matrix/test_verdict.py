import pytest

from workers.matrix.verdict import boundary, decide
from workers.model.findings import Run

CELLS = {
    "x": ("reproduced", None),
    ".": ("passed", None),
    "a": ("inconclusive", "api"),
    "o": ("inconclusive", "other-failure"),
    "h": ("inconclusive", "hardware"),
}


def runs(row):
    return [
        Run(version=str(n), target="llvm", outcome=CELLS[cell][0], obstacle=CELLS[cell][1])
        for n, cell in enumerate(row)
    ]


@pytest.mark.parametrize(
    ("row", "own", "verdict", "change"),
    [
        ("axx", None, "present", None),
        (".ax", None, "regression", ("0", "2")),
        ("x.x", None, "regression", ("1", "2")),
        (".x.", None, "fixed", ("1", "2")),
        ("x.a", None, "fixed", ("0", "1")),
        ("xaa", None, "obsolete", None),
        ("ahh", None, "needs-hardware", None),
        (".aa", None, "not-reproduced", None),
        ("..o", None, "needs-info", None),
        ("..o", "1", "not-reproduced", None),
        (".o.", "1", "needs-info", None),
        ("aaa", "1", "needs-info", None),
    ],
)
def test_verdict_and_boundary(row, own, verdict, change):
    assert decide(runs(row), own) == verdict
    assert boundary(runs(row)) == change
