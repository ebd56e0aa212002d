from workers.changes.change import Change
from workers.changes.own_tests import own_tests
from workers.history.edits import Rewrite

FILE = "tests/python/relax/test_ops.py"
SOURCE = """
def verify(x):
    assert x


@gone_from_this_release
def test_other():
    pass


def test_uses_the_helper():
    verify(1)


class TestGroup:
    def test_inside(self):
        assert 1
"""


def chosen(old, new):
    return own_tests(Change("a", {FILE: Rewrite(SOURCE, SOURCE.replace(old, new))}), None)


def test_only_tests_whose_code_changed_are_chosen():
    assert chosen("assert 1", "assert 2").added == {f"{FILE}::TestGroup::test_inside": False}
    assert chosen("assert 1", "assert 1  # still").added == {}


def test_the_callers_stand_for_an_edited_helper_and_other_tests_are_left_out():
    tests = chosen("assert x", "assert not x")
    assert list(tests.added) == [f"{FILE}::test_uses_the_helper"]
    assert "gone_from_this_release" not in tests.files[FILE]
    assert tests.files[FILE].count("\n") == SOURCE.count("\n")
