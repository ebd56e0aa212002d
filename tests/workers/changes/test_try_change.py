import difflib

import pytest

from workers.changes.local import open_change
from workers.changes.resolve import read_change
from workers.changes.try_change import try_change
from workers.errors import BadInput
from workers.model.case import Program
from workers.model.changes import Effect
from workers.model.findings import ReportPart, Run
from workers.model.judgement import Expectation, Outcome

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


def plain_diff(toy, old_name, new_name, edit=FIX):
    """As `diff -u` writes it."""
    old = (toy.history.folder / toy.OPS).read_text()
    sides = (text.splitlines(True) for text in (old, old.replace(*edit)))
    return "".join(difflib.unified_diff(*sides, old_name, new_name))


@pytest.mark.parametrize(
    "names", [("ops.py.orig", "ops.py"), ("ops.py", "ops.py.new"), ("old.py", "new.py")], ids=str
)
def test_a_diff_made_in_the_files_own_folder_finds_its_file(toy, names):
    assert attempt(toy, plain_diff(toy, *names)).result == Effect.FIXES


def test_a_diff_that_fits_no_file_says_so(toy):
    tried = attempt(toy, plain_diff(toy, "ops.py", "ops.py").replace("spare", "other"))
    assert tried.summary == "1.0 has no file `ops.py` that the patch fits."


def test_a_patch_from_powershell_is_read(toy, tmp_path):
    (file := tmp_path / "fix.patch").write_text(diff(toy, {toy.OPS: FIX}), "utf-16", newline="\r\n")
    assert attempt(toy, open_change(str(file), toy.settings)).result == Effect.FIXES


@pytest.mark.parametrize("cloned", [True, False])
@pytest.mark.parametrize("added", ["", "# More.\n"])
def test_a_rename_and_an_empty_file_are_python_like_any_other(toy, cloned, added):
    moved = (toy.history.folder / toy.HELPERS).read_text() + added
    text = diff(toy, {toy.HELPERS: None, "python/tvm/moved.py": moved, "python/tvm/new.py": ""})
    assert "rename from" in text
    toy.configure(**{} if cloned else {"tvm_git": ""})
    attempt(toy, text)
    assert read_change(text, toy.settings).left_out == ()
    wanted = {"tvm/helpers.py": None, "tvm/moved.py": moved, "tvm/new.py": ""}
    assert toy.runs[-1].overlay == wanted


def test_the_files_that_a_sparse_checkout_leaves_out_are_not_deleted(toy):
    toy.commit("More", {"python/tvm/__init__.py": "", "tests/python/test_a.py": ""})
    toy.history.git("sparse-checkout", "set", "python")
    root = toy.history.folder
    (root / toy.OPS).write_text((root / toy.OPS).read_text().replace(*FIX))
    change = open_change(str(root), toy.settings)
    assert not (root / toy.CORE).exists()
    assert (list(change.edits), change.left_out) == ([toy.OPS], ())


def test_a_reversed_patch_does_not_break_a_case_that_already_failed(toy):
    head = toy.history.pull_request(99, {toy.OPS: FIX})
    tried = attempt(toy, toy.history.git("diff", head, "main") + "\n")
    assert tried.result == Effect.CANNOT_TELL
    assert tried.summary.startswith("The patch may be reversed: 1.0 already has")


@pytest.mark.parametrize(
    ("code", "effect"),
    [
        ("__import__('os').sym", Effect.CANNOT_TELL),
        ("None.shape", Effect.BREAKS),
        ("(_ for _ in ()).throw(MemoryError('std::bad_alloc'))", Effect.BREAKS),
    ],
)
def test_a_diff_is_blamed_for_running_out_of_memory_and_not_for_a_missing_name(toy, code, effect):
    toy.commit("Fix", {toy.OPS: FIX})
    toy.publish("2.0")
    text = diff(toy, {toy.OPS: ("spare = 0", f"spare = {code}")})
    assert try_change(toy, passing(toy, "2.0"), text).result == effect


def test_a_change_fixes_a_report_only_if_it_fixes_each_bug(toy):
    toy.commit("Add a bug", {toy.HELPERS: ("return 0", "raise ValueError('the other bug')")})
    toy.publish("2.0")
    first = toy.findings("2.0", None)
    symptom = first.expectation.symptom.but(messages=["the other bug"])
    second = first.but(program=Program(source="other()"), expectation=Expectation(symptom=symptom))
    parts = [ReportPart(what="convert", findings=first), ReportPart(what="other", findings=second)]
    findings = first.with_parts(parts)
    half = try_change(toy, findings, diff(toy, {toy.OPS: FIX}))
    assert [(part.what, part.result) for part in half.parts] == [
        ("convert", Effect.FIXES),
        ("other", Effect.DOES_NOT_FIX),
    ]
    assert half.result == Effect.DOES_NOT_FIX
    assert half.summary.startswith("It fixes 1 of the 2 bugs")
    both = diff(toy, {toy.OPS: FIX, toy.HELPERS: ("raise", "return")})
    assert try_change(toy, findings, both).result == Effect.FIXES


def test_a_second_try_runs_only_the_changed_build(toy, tmp_path):
    toy.configure(cache=tmp_path / "cache")
    for edit in (("spare = 0", "spare = 1"), FIX):
        toy.runs.clear()
        text = diff(toy, {toy.OPS: edit})
        tried = try_change(toy, toy.findings(passing=None), text, remember=True)
    assert (tried.result, [bool(build.overlay) for build in toy.runs]) == (Effect.FIXES, [True])
