import pytest

from workers.history.merging import merge

BASE = "# note\nx = 1\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        ("# reworded\nx = 1\n", "\nx = 2\n", "\nx = 2\n"),
        ("\nx = 2\n", "# reworded\nx = 1\n", "\nx = 2\n"),
        ("# note\nx = 2\n", "# note\nx = 1\ny = x\n", "# note\nx = 2\ny = x\n"),
        ("# note\nx = 2\n", "# note\nw = 0\nx = 1\n", "# note\nw = 0\nx = 2\n"),
        ("# note\nx = 2\n", "# note\nx = 3\n", None),
        ("# note\nx = 1\ny = 2\n", "# note\nx = 1\ny = 3\n", None),
        ("# note\nx = 2\n", "\0", None),
    ],
)
def test_only_changes_to_the_same_code_conflict(ours, theirs, merged):
    assert merge(ours, BASE, theirs) == merged
