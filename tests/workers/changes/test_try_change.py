import pytest

from workers.changes.local import open_change
from workers.changes.resolve import read_change
from workers.changes.try_change import try_change
from workers.errors import BadInput
from workers.model.changes import Effect
from workers.model.findings import Run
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
    toy.publish("2.0")
    toy.history.pull_request(70, {toy.OPS: FIX})
    tried = attempt(toy, "#70", failing="2.0")
    assert (tried.outcome, len(tried.steps)) == (Outcome.INCONCLUSIVE, 1)


def test_main_is_not_tried_on_a_release_that_the_clone_lacks(toy):
    toy.publish("2.0", tag=False)
    assert "The clone lacks 2.0" in attempt(toy, "main", failing="2.0").summary


def test_a_forks_pull_request_is_not_taken_for_an_older_one_of_that_number(toy):
    older = toy.history.commit("Second", {"python/tvm/a.py": ""})
    assert read_change("#2", toy.settings).head == older
    head = toy.history.pull_request(2, {"python/tvm/b.py": ""})
    assert read_change("#2", toy.settings).head == head
    toy.history.count = 1
    squashed = toy.history.commit("Work", {"python/tvm/b.py": ""})
    assert read_change("#2", toy.settings).head == squashed


def test_an_unknown_pull_request_is_named(toy):
    assert "no pull request #404" in attempt(toy, "#404").summary


@pytest.mark.parametrize(
    "change", ["--all", "#1 main", "refs/heads/main", "/etc/hostname", "#" + "9" * 30]
)
def test_no_other_ref_and_no_path_can_be_named(toy, change):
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


def diff(toy, files):
    """As `git diff` writes it, with the history left as it was."""
    head = toy.history.pull_request(99, files)
    return toy.history.git("diff", "main", head) + "\n"


def passing(toy, version):
    run = Run(version=version, target="llvm", outcome=Outcome.PASSED)
    return toy.findings().but(runs=(run,))


@pytest.mark.parametrize("cloned", [True, False])
@pytest.mark.parametrize(
    ("edit", "effect"),
    [
        (FIX, Effect.FIXES),
        (("spare = 0", "spare = 1"), Effect.DOES_NOT_FIX),
        (("spare = 0", "spare = 1 / 0"), Effect.CHANGES_FAILURE),
    ],
    ids=str,
)
def test_a_diff_is_tried_with_or_without_a_clone(toy, edit, effect, cloned):
    text = diff(toy, {toy.OPS: edit})
    if not cloned:
        toy.configure(tvm_git="")
    tried = attempt(toy, text)
    assert (tried.result, tried.base) == (effect, "1.0")


def test_a_case_that_passes_can_be_broken(toy):
    toy.commit("Fix", {toy.OPS: FIX})
    toy.publish("2.0")
    breaking, idle = (diff(toy, {toy.OPS: e}) for e in (FIX[::-1], ("spare = 0", "spare = 1")))
    assert try_change(toy, passing(toy, "2.0"), idle).result == Effect.STILL_PASSES
    for findings in (passing(toy, "2.0"), toy.findings()):
        tried = try_change(toy, findings, breaking)
        assert (tried.result, tried.base) == (Effect.BREAKS, "2.0")


def test_a_fix_that_fits_only_the_newer_release_is_seen_by_reverting_it(toy):
    toy.commit("Reword", {toy.OPS: ("True and", "True and newer() and")})
    toy.commit("Define", {toy.HELPERS: ("def other", "def newer():\n    return 1\n\n\ndef other")})
    commit = toy.commit("Fix", {toy.OPS: FIX})
    toy.publish("2.0")
    tried = try_change(toy, toy.findings(), commit)
    assert (tried.result, tried.base) == (Effect.FIXES, "2.0")
    assert tried.steps[-2].label == f"{commit[:7]} reverted on 2.0"


def test_a_change_is_not_blamed_for_a_name_that_the_release_lacks(toy):
    toy.commit("Define", {toy.HELPERS: ("def other", "def newer():\n    return 1\n\n\ndef other")})
    toy.history.pull_request(70, {toy.OPS: ("spare = 0", "spare = broken = not newer()")})
    assert attempt(toy, "#70").result == Effect.CANNOT_TELL


def test_a_checkout_is_tried_with_its_uncommitted_edits_and_git_runs_nothing(toy, tmp_path):
    toy.commit("Make it a package", {"python/tvm/__init__.py": ""})
    root = toy.history.folder
    toy.history.git("config", "core.fsmonitor", f"touch {tmp_path}/ran")
    (root / toy.OPS).write_text((root / toy.OPS).read_text().replace(*FIX))
    (tmp_path / "private.py").write_text("secret = 1")
    (root / "python/tvm/link.py").symlink_to(tmp_path / "private.py")
    change = open_change(str(root), toy.settings)
    assert "python/tvm/link.py" not in change.edits
    assert attempt(toy, change).result == Effect.FIXES
    assert not (tmp_path / "ran").exists()


def test_a_checkout_with_native_edits_is_never_said_not_to_fix(toy):
    toy.commit("Make it a package", {"python/tvm/__init__.py": ""})
    root = toy.history.folder
    (root / toy.CORE).write_text("new\n")
    (root / toy.HELPERS).write_text((root / toy.HELPERS).read_text() + "# Now native.\n")
    assert attempt(toy, open_change(str(root), toy.settings)).result == Effect.CANNOT_TELL
