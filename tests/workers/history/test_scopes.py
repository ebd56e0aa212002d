import pytest

from workers.history.scopes import never_run, scopes_at

SOURCE = """\
class Pool:
    name = "pool"

    def convert(
        self,
    ):
        def inner():
            return 1

        return inner


TABLE = {
    "Pool": Pool,
}
"""


@pytest.mark.parametrize(
    ("line", "scopes"),
    [
        (2, {"Pool"}),
        (4, {"Pool.convert"}),
        (8, {"Pool.convert.inner"}),
        (10, {"Pool.convert"}),
        (14, set()),
        (99, set()),
    ],
)
def test_names_what_a_line_belongs_to(line, scopes):
    assert scopes_at(SOURCE, [line]) == scopes


@pytest.mark.parametrize(
    ("changed", "idle"),
    [
        ({"Pad.convert", "_helper"}, True),
        ({"Pad.convert", "Pool.other"}, False),
        ({"Pad"}, False),
        ({"Pad.convert", ""}, False),
        (set(), False),
    ],
)
def test_a_commit_is_idle_only_if_all_that_it_changes_is_never_run(changed, idle):
    assert never_run({f"a.py:{scope}" for scope in changed}, {"a.py:Pool.convert"}) == idle
