from textwrap import dedent

import pytest

from workers.model.observation import Site
from workers.source.slicing import Slicer

SCRIPT = """\
def check(name):
    seen.append(name)

a = str("a")
check(a)
for name in ["b", "c", "d"]:
    check(name)
try:
    check("e")
finally:
    pass
"""
A, E = Site(lines=(5, 2)), Site(lines=(9, 2))
C, D = (Site(lines=(7, 2), turns={6: turn}) for turn in (1, 2))


def run(source):
    exec(source, {"seen": (seen := [])})
    return "".join(seen)


@pytest.mark.parametrize(
    ("dropped", "kept", "left"),
    [([A], [C], "bcde"), ([C], [D], "abde"), ([C, E], [A], "a"), ([A, D], [C], "bce")],
)
def test_a_case_is_cut_out_and_the_lines_keep_their_numbers(dropped, kept, left):
    source = Slicer(SCRIPT).without(dropped, kept)
    assert (run(source), source.count("\n")) == (left, SCRIPT.count("\n"))


def test_what_a_kept_case_needs_is_not_dropped():
    assert not Slicer(SCRIPT).can_drop(Site(lines=(4,)), [A])
    assert not Slicer(SCRIPT).can_drop(A, [A])


def test_the_rest_of_a_script_is_what_follows_its_case():
    assert run(Slicer(SCRIPT).after(Site(lines=(4,)))) == "bcde"
    assert Slicer("x = f()\nprint(g(x))\n").after(Site(lines=(1,))) is None


def test_a_test_function_goes_with_its_decorators():
    tests = """\
        @mark
        def test_a():
            np.round(1)
        def test_b():
            np.sign(1)
    """
    slicer, a, b = Slicer(dedent(tests)), Site(lines=(3,)), Site(lines=(5,))
    assert slicer.without([a], [b]).split() == ["pass", "def", "test_b():", "np.sign(1)"]
    assert (slicer.called_names(a), slicer.called_names(b)) == ({"round"}, {"sign"})
