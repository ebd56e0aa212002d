import pytest

from workers.bisect.history.scopes import scopes_at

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
