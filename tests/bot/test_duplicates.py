from bot.duplicates import among, keys
from tests.samples import CHAIN, COMMIT, SIGNATURE, bisection, fixed, minimized, run, several
from workers.model.case import Kind
from workers.model.findings import Culprit, Findings
from workers.model.judgement import Signature

WRONG = Signature(kind=Kind.WRONG_RESULT, type="values")


def failing(signature=SIGNATURE, **fields):
    return fixed(runs=(run("0.25.0", signature=signature), run("0.26.0", "passed")), **fields)


def in_pass(name):
    return Culprit(pass_name=name, version="0.25.0", evidence="")


def shared(one, other):
    return [duplicate.reason for duplicate in among(one, "o/r", {2: keys(other)})]


def test_the_same_error_from_the_same_place():
    assert shared(failing(), failing()) == ["the same error from the same place in TVM"]


def test_a_shared_message_alone_is_not_enough():
    assert not shared(failing(), failing(SIGNATURE.but(place="other.cc:Other")))
    assert not keys(failing(SIGNATURE.but(place="")))
    assert not keys(failing(WRONG))


def test_different_operators_that_fail_in_one_helper_are_different_bugs():
    power = minimized(graph_after=CHAIN.but(operators=("Cast", "Pow")))
    assert not shared(failing(minimized=minimized()), failing(minimized=power))


def test_the_same_minimized_graph():
    one = failing(WRONG, minimized=minimized())
    assert shared(one, one) == ["the same minimized graph, failing in the same way"]


def test_the_same_commit_in_the_same_direction():
    fix = failing(WRONG, bisection=bisection(commit=COMMIT))
    assert shared(fix, failing(bisection=bisection(commit=COMMIT))) == ["the same commit"]
    assert not shared(fix, failing(bisection=bisection(commit=COMMIT, direction="broke")))


def test_the_same_pass_needs_the_same_failure():
    one = failing(WRONG, culprit=in_pass("FuseOps"))
    assert shared(one, one) == ["the same failure in the same pass"]
    assert not shared(one, failing(culprit=in_pass("FuseOps")))
    assert not shared(one, failing(WRONG, culprit=in_pass("FoldConstant")))


def test_what_was_not_reproduced_duplicates_nothing():
    assert not keys(Findings(verdict="needs-info"))


def test_each_part_of_a_report_has_its_own_duplicates():
    by_commit = failing(WRONG, bisection=bisection(commit=COMMIT))
    report = several(Max=failing(), Sum=by_commit)
    found = among(report, "o/r", {2: keys(by_commit), 3: keys(failing()), 4: set()})
    assert [(duplicate.part, duplicate.number) for duplicate in found] == [("Max", 3), ("Sum", 2)]
    assert shared(by_commit, report) == ["the same commit"]
