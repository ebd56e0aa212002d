import pytest

from workers.bisect import try_change
from workers.errors import BadInput
from workers.model.judgement import Outcome

FIX = ("broken = True", "broken = False")


@pytest.fixture(autouse=True)
def release(toy):
    toy.start("True and 'old' in NATIVE")


def attempt(toy, change, **findings):
    return try_change(toy, toy.findings(passing=None, **findings), change)


def test_the_unpatched_build_fails_first_and_then_the_change_passes(toy):
    head = toy.history.pull_request(70, {toy.OPS: FIX})
    tried = attempt(toy, "#70")
    assert (tried.outcome, tried.sha) == (Outcome.PASSED, head)
    assert [(step.label, step.outcome) for step in tried.steps] == [
        ("1.0", Outcome.REPRODUCED),
        ("#70 applied on 1.0", Outcome.PASSED),
    ]


def test_a_change_is_not_credited_with_what_main_did_before_it(toy):
    toy.commit("Keep the axis", {toy.OPS: FIX})
    toy.history.pull_request(70, {toy.HELPERS: ("False", "None")})
    assert attempt(toy, "#70").outcome == Outcome.REPRODUCED
    assert attempt(toy, "#2").outcome == attempt(toy, "main").outcome == Outcome.PASSED


@pytest.mark.parametrize("change", ["#70", "main"])
def test_a_native_change_is_not_tried(toy, change):
    toy.history.pull_request(70, {toy.CORE: "new\n"})
    toy.commit("Convert properly", {toy.CORE: "new\n"})
    tried = attempt(toy, change)
    assert (tried.outcome, toy.runs) == (Outcome.INCONCLUSIVE, [])
    assert "native, and cannot be tried" in tried.summary


def test_failing_without_its_native_part_says_nothing_against_a_change(toy):
    toy.history.pull_request(70, {toy.CORE: "new\n", toy.HELPERS: ("False", "None")})
    tried = attempt(toy, "#70")
    assert tried.outcome == Outcome.INCONCLUSIVE
    assert "native changes cannot be tried" in tried.summary


def test_where_the_patch_does_not_apply_its_files_are_laid_over(toy):
    toy.commit("Reword", {toy.OPS: ("True and", "True and 1 and")})
    toy.history.pull_request(70, {toy.OPS: FIX})
    assert attempt(toy, "#70").outcome == Outcome.PASSED


def test_a_patch_that_does_not_apply_is_named(toy):
    toy.commit("Reword", {toy.OPS: ("True and", "True and newer() and")})
    toy.history.pull_request(70, {toy.OPS: FIX})
    tried = attempt(toy, "#70")
    assert tried.outcome == Outcome.INCONCLUSIVE
    assert f"does not apply to 1.0 (`{toy.OPS}`)" in tried.summary


def test_nothing_is_claimed_if_the_unpatched_build_passes(toy):
    toy.commit("Convert properly", {toy.CORE: "new\n"})
    toy.release("2.0")
    toy.history.pull_request(70, {toy.OPS: FIX})
    tried = attempt(toy, "#70", failing="2.0")
    assert (tried.outcome, len(tried.steps)) == (Outcome.INCONCLUSIVE, 1)


def test_main_is_not_tried_on_a_release_that_the_clone_lacks(toy):
    toy.release("2.0", tag=False)
    assert "The clone lacks 2.0" in attempt(toy, "main", failing="2.0").summary


def test_an_unknown_pull_request_is_named(toy):
    assert "no pull request #404" in attempt(toy, "#404").summary


@pytest.mark.parametrize("change", ["--all", "#1 main", "refs/heads/main", "#" + "9" * 30])
def test_only_main_and_pull_requests_are_accepted(toy, change):
    with pytest.raises(BadInput):
        attempt(toy, change)


def test_an_operators_wheel_lets_native_main_be_tried(toy):
    wheel = toy.wheel(toy.commit("Convert properly", {toy.CORE: "new\n"}))
    toy.configure(commit_wheels=str(wheel.parent))
    assert attempt(toy, "main").outcome == Outcome.PASSED


def test_the_operators_command_never_gets_an_unmerged_commit(toy, tmp_path):
    toy.history.pull_request(70, {toy.CORE: "new\n"})
    toy.configure(commit_wheels=f"sh -c 'touch {tmp_path}/asked'")
    assert "cannot be tried" in attempt(toy, "#70").summary
    assert not (tmp_path / "asked").exists()
