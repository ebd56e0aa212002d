import itertools
import math
from types import SimpleNamespace

import pytest

from tests.workers.bisect.conftest import BUG
from workers.bisect import bisect
from workers.engine import run_to_end
from workers.errors import BadInput
from workers.model.bisection import MOST_RESUMPTIONS
from workers.model.case import Kind, Program, Symptom
from workers.model.findings import Culprit
from workers.model.judgement import Expectation, Outcome, Signature
from workers.model.minimized import Minimized
from workers.model.observation import Frame
from workers.model.order import Order
from workers.reasons.bisect import Search
from workers.trials import budget

FIX = ("broken = True", "broken = False")
BREAK = FIX[::-1]


def search(toy, **findings):
    return bisect(toy, toy.findings(**findings))


def suspects(result):
    return [suspect.commit.sha for suspect in result.suspects]


@pytest.fixture
def fix(toy):
    toy.start("True")
    toy.pad(3)
    commit = toy.commit("Keep the axis", {toy.OPS: FIX})
    toy.pad(3)
    toy.publish("2.0")
    return commit


def test_confirms_a_fix_with_a_few_runs(toy, fix):
    result = search(toy)
    assert (result.direction, result.commit.sha, result.commit.pull_request) == ("fixed", fix, 5)
    assert not result.suspects
    assert result.confidence is None
    assert [(step.label, step.outcome) for step in result.steps[-2:]] == [
        ("1.0", Outcome.REPRODUCED),
        (f"{fix[:7]} applied on 1.0", Outcome.PASSED),
    ]
    assert len(toy.runs) == len(result.steps) == 6


def test_confirms_a_regression(toy):
    toy.start("False")
    toy.pad(2)
    commit = toy.commit("Tidy up", {toy.OPS: BREAK})
    toy.pad(2)
    toy.publish("2.0")
    result = search(toy, failing="2.0", passing="1.0")
    assert (result.direction, result.commit.sha) == ("broke", commit)


def test_names_the_last_landing_of_a_change_that_was_reverted(toy):
    toy.start("True")
    toy.commit("Fix the axis that conversion loses", {toy.OPS: FIX})
    toy.commit("Revert", {toy.OPS: BREAK})
    again = toy.commit("Land again", {toy.OPS: FIX})
    toy.publish("2.0")
    assert search(toy).commit.sha == again


def test_does_not_blame_what_the_fix_builds_on(toy):
    toy.start("True", helper="True")
    toy.commit("Fix the axis that conversion loses", {toy.HELPERS: ("True", "False")})
    toy.pad(2)
    commit = toy.commit("Use it", {toy.OPS: ("broken = True", "broken = helper()")})
    toy.publish("2.0")
    result = search(toy)
    assert result.commit.sha == commit


def test_does_not_blame_python_that_a_native_fix_builds_on(toy):
    toy.start("True")
    toy.commit("Fix the axis", {toy.OPS: ("broken = True", "broken = 'old' in NATIVE")})
    native = toy.commit("Convert natively", {toy.CORE: "new\n"})
    toy.publish("2.0")
    result = search(toy)
    assert result.commit is None
    assert native in suspects(result)


def test_does_not_blame_a_later_refactor_whose_revert_brings_the_message_back(toy):
    toy.start("True", helper="'old' not in NATIVE")
    commit = toy.commit("Ask the helper", {toy.OPS: ("broken = True", "broken = helper()")})
    toy.commit(
        "Fix the axis that conversion loses",
        {toy.HELPERS: ("'old' not in NATIVE", "{'new': False}[NATIVE[:3]]"), toy.CORE: "new\n"},
    )
    toy.publish("2.0")
    assert search(toy).commit.sha == commit


def test_does_not_blame_a_workaround_that_came_after_a_native_fix(toy):
    toy.start("'old' in NATIVE")
    native = toy.commit("Convert properly", {toy.CORE: "new\n"})
    toy.commit("Fix the axis", {toy.OPS: ("'old' in NATIVE", "False")})
    toy.publish("2.0")
    result = search(toy)
    assert result.commit is None
    assert native in suspects(result)


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("guilty", [None, 4])
def test_patches_that_change_nothing_share_one_run_and_hide_no_fix_among_them(toy, guilty, native):
    toy.start("'old' in NATIVE and not any(globals().get(f'c{n}') for n in range(8))")
    constants = "".join(f"c{n} = 0\nkept{n} = 0\n" for n in range(8))
    toy.commit("Add constants", {toy.HELPERS: ("def helper", f"{constants}def helper")})
    toy.publish("1.1")
    values = [n == guilty for n in range(8)]
    shas = [
        toy.commit(
            "Adjust",
            {toy.HELPERS: (f"c{n} = 0", f"c{n} = {value}")}
            | ({toy.CORE: f"old {n}\n"} if native else {}),
        )
        for n, value in enumerate(values)
    ]
    toy.commit("Convert properly", {toy.CORE: "old too\n" if guilty else "new\n"})
    toy.publish("2.0")
    result = search(toy, failing="1.1")
    patched = [step.label for step in result.steps if "applied" in step.label]
    if guilty:
        assert result.commit.sha == shas[guilty]
    else:
        assert result.commit is None
        assert sorted(label.count(",") + 1 for label in patched) == [1, 1, 6]


def test_a_native_commit_that_does_not_load_hides_no_fix_in_its_group(toy):
    toy.start("not any(globals().get(f'c{n}') for n in range(8))")
    constants = "".join(f"c{n} = 0\nkept{n} = 0\n" for n in range(8))
    toy.commit("Add constants", {toy.HELPERS: ("def helper", f"{constants}def helper")})
    toy.publish("1.1")
    values = ["None"] * 3 + ["NATIVE.index('new')", "True"] + ["None"] * 3
    shas = [
        toy.commit(
            "Adjust", {toy.HELPERS: (f"c{n} = 0", f"c{n} = {value}"), toy.CORE: f"new {n}\n"}
        )
        for n, value in enumerate(values)
    ]
    toy.publish("2.0")
    result = search(toy, failing="1.1")
    assert result.commit.sha == shas[4]
    assert any(step.outcome == Outcome.INCONCLUSIVE and "," in step.label for step in result.steps)


def test_does_not_blame_a_commit_whose_revert_merely_breaks_things(toy):
    toy.start("'old' in NATIVE")
    toy.commit("Fix the axis", {toy.HELPERS: ("def other", "def another")})
    toy.commit("Call it", {toy.OPS: ("return done", "return another()")})
    toy.commit("Convert properly", {toy.CORE: "new\n"})
    toy.publish("2.0")
    assert search(toy).commit is None


@pytest.mark.parametrize(("value", "named"), [(2, False), (3, True)])
def test_another_wrong_value_in_print_is_no_fix(toy, value, named):
    toy.commit(
        "Start", {toy.OPS: "def convert():\n    return 1\n", toy.HELPERS: "", toy.CORE: "old"}
    )
    toy.publish("1.0")
    toy.commit("Fix the axis", {toy.OPS: ("return 1", f"assert 'old' in NATIVE; return {value}")})
    toy.commit(
        "Rewrite", {toy.OPS: "def convert():\n    return {'new': 3}[NATIVE[:3]]\n", toy.CORE: "new"}
    )
    toy.publish("2.0")
    printed = Expectation(
        symptom=Symptom(kind=Kind.WRONG_RESULT, output="value 1"),
        signatures=[Signature(kind=Kind.WRONG_RESULT, type="output")],
    )
    assert bool(bisect(toy, toy.findings().but(expectation=printed)).commit) == named


def test_a_mixed_commit_that_only_a_revert_points_to_is_the_first_suspect(toy):
    toy.start("True")
    toy.commit("Fix the axis that conversion loses", {toy.CORE: "older\n"})
    needs_native = ("broken = True", "broken = {'new': False}[NATIVE[:3]]")
    mixed = toy.commit("Extend", {toy.OPS: needs_native, toy.CORE: "new\n"})
    toy.publish("2.0")
    result = search(toy)
    assert (result.commit, suspects(result)[0]) == (None, mixed)
    assert "native part cannot be tried" in result.suspects[0].reason


def test_a_mixed_commit_whose_python_alone_is_the_fix_is_confirmed(toy):
    toy.start("True")
    mixed = toy.commit("Extend", {toy.OPS: FIX, toy.CORE: "new\n"})
    toy.publish("2.0")
    result = search(toy)
    assert result.commit.sha == mixed
    assert "Only its Python part" in result.evidence


def test_finds_a_commit_whose_patch_fits_neither_release_and_that_ranks_low(toy):
    toy.start("True")
    for old, new in [("True", "1"), ("1", "2"), ("2", "3")]:
        toy.commit("Fix the axis", {toy.OPS: (f"broken = {old}", f"broken = {new}")})
    commit = toy.commit("Tidy", {toy.OPS: ("broken = 3", "broken = 0")})
    toy.commit("Fix the axis", {toy.OPS: ("broken = 0", "broken = None")})
    toy.publish("2.0")
    assert search(toy).commit.sha == commit


def test_suspects_have_reasons_and_leave_out_docs_tests_and_the_unrelated(toy):
    toy.start("'old' in NATIVE")
    toy.commit("Document how conversion loses an axis", {"docs/axis.rst": "axis\n"})
    toy.commit("Test that conversion loses no axis", {"tests/test_axis.py": "axis\n"})
    toy.commit("Speed up printing", {"src/printer.cc": "fast\n"})
    native = toy.commit("Keep the axis", {toy.CORE: "new\n"})
    toy.commit("Add a tool", {"python/tvm/never_run.py": "axis = 1\n"})
    toy.publish("2.0")
    result = search(toy)
    assert (result.commit, suspects(result)) == (None, [native])
    assert "`axis`" in result.suspects[0].reason


def test_with_no_link_to_the_failure_nobody_is_a_suspect(toy):
    toy.start("'old' in NATIVE")
    toy.commit("Speed up printing", {"src/printer.cc": "fast\n"})
    toy.commit("Adjust", {toy.CORE: "new\n"})
    toy.publish("2.0")
    result = search(toy)
    assert (result.commit, result.suspects) == (None, ())
    assert Search.NO_SUSPECT() in result.evidence


def test_names_the_commit_on_main_and_not_its_cherry_pick(toy):
    toy.start("True")
    toy.pad(1)
    commit = toy.commit("Keep the axis", {toy.OPS: FIX})
    toy.history.git("checkout", "--quiet", "-b", "v1.0", "refs/tags/v1.0")
    toy.history.git("cherry-pick", commit)
    toy.publish("1.0.post1")
    result = search(toy, passing="1.0.post1")
    assert result.commit.sha == commit
    assert "cherry-pick" in result.evidence


def test_searches_from_the_merge_base_without_what_both_releases_have(toy):
    toy.start("'old' in NATIVE")
    native = toy.commit("Convert properly", {toy.CORE: "new\n"})
    picked = toy.commit("Fix the axis that conversion loses", {"src/axis.cc": "axis\n"})
    toy.publish("2.0")
    toy.history.git("checkout", "--quiet", "-b", "v1.0", "refs/tags/v1.0")
    toy.history.git("cherry-pick", picked)
    toy.publish("1.0.post1")
    assert suspects(search(toy, failing="1.0.post1")) == [native]


@pytest.fixture
def candidates(toy):
    toy.start("True")
    for version, edit in [("1.0.post1", FIX), ("2.0rc0", BREAK), ("2.0rc1", FIX)]:
        commit = toy.commit("Change", {toy.OPS: edit})
        toy.publish(version)
    toy.pad(1)
    toy.publish("2.0")
    return commit


def test_candidates_and_post_releases_narrow_to_the_newest_change(toy, candidates):
    result = search(toy)
    assert (result.releases, result.commit.sha) == (("2.0rc0", "2.0rc1"), candidates)


def test_a_candidate_that_cannot_be_installed_is_skipped(toy, candidates):
    toy.uninstallable.add("2.0rc1")
    result = search(toy)
    assert (result.releases, result.commit.sha) == (("2.0rc0", "2.0"), candidates)


def test_the_cases_versions_confine_the_search(toy, candidates):
    toy.case = toy.case.but(versions=("1.0", "2.0"))
    assert search(toy).commit.sha == candidates
    assert {build.version for build in toy.runs} == {"1.0", "2.0"}


def test_a_maintainers_releases_replace_the_boundary(toy, candidates):
    result = bisect(toy, toy.findings(), good="1.0.post1", bad="2.0rc0")
    assert (result.direction, result.commit.pull_request) == ("broke", 3)


def test_an_unknown_release_falls_back_to_the_boundary(toy, fix):
    result = bisect(toy, toy.findings(), good="9.9")
    assert result.commit.sha == fix
    assert "no build of TVM 9.9" in result.evidence


def test_a_good_release_that_fails_is_refused(toy, fix):
    with pytest.raises(BadInput, match=r"should pass on 1\.0"):
        bisect(toy, toy.findings(), good="1.0", bad="2.0")


def test_without_a_boundary_there_is_no_search(toy, fix):
    assert search(toy, passing=None) is None


def test_without_the_upper_tag_it_searches_to_the_tip_of_main(toy, fix):
    toy.history.git("tag", "--delete", "v2.0")
    assert search(toy).commit.sha == fix


def test_a_fix_beyond_the_clone_is_not_pinned_on_what_it_builds_on(toy):
    toy.start("True")
    needs_later = ("broken = True", "broken = later()")
    last = toy.commit("Fix the axis", {toy.OPS: needs_later})
    toy.commit("The fix", {toy.HELPERS: ("def other", "def later")})
    toy.publish("2.0", tag=False)
    toy.history.git("reset", "--quiet", "--hard", last)
    result = search(toy)
    assert result.commit is None
    assert "The clone lacks 2.0" in result.evidence


def test_no_suspect_is_named_for_a_range_that_the_clone_does_not_cover(toy):
    toy.start("'old' in NATIVE")
    last = toy.commit("Fix the lost axis in conversion", {toy.CORE: "old still\n"})
    toy.commit("The fix", {toy.CORE: "new\n"})
    toy.publish("2.0", tag=False)
    toy.history.git("reset", "--quiet", "--hard", last)
    assert search(toy).suspects == ()


def test_the_first_suspect_is_not_one_that_a_run_spoke_against(toy):
    toy.start("'old' in NATIVE")
    files = {toy.CORE: "old still\n", toy.OPS: ("spare = 0", "spare = 1")}
    tried = toy.commit("Fix the lost axis in conversion", files)
    real = toy.commit("Keep the lost axis in conversion", {toy.CORE: "new\n"})
    toy.publish("2.0")
    result = search(toy)
    assert suspects(result) == [real, tried]
    assert "its Python part alone changes nothing" in result.suspects[1].reason


@pytest.mark.parametrize("repository", ["apache/tvm", "someone/else"])
def test_a_commit_that_says_it_fixes_the_issue_is_the_first_lead(toy, repository):
    toy.start("'old' in NATIVE")
    toy.case = toy.case.but(link=f"https://github.com/{repository}/issues/77")
    real = toy.commit("Tidy up. Fixes #77", {toy.CORE: "new\n"})
    toy.commit("Fix the lost axis in conversion", {toy.CORE: "newer\n"})
    toy.publish("2.0")
    assert (suspects(search(toy))[0] == real) == (repository == "apache/tvm")


@pytest.mark.parametrize(("subject", "removes"), [("Drop the guard", True), ("Add dropout", False)])
def test_a_commit_is_marked_if_it_removes_something_on_purpose(toy, subject, removes):
    toy.start("False")
    toy.commit(subject, {toy.OPS: BREAK})
    toy.publish("2.0")
    assert search(toy, failing="2.0", passing="1.0").commit.removes == removes


def test_far_trees_are_not_tried_once_one_does_not_load(toy):
    toy.start("'old' in NATIVE")
    for n in range(16):
        needs = f"assert NATIVE == 'new {n}\\n'\n"
        toy.commit("Refactor", {toy.CORE: f"new {n}\n", toy.HELPERS: f"{needs}def helper(): ...\n"})
    toy.publish("2.0")
    assert sum(step.label.startswith("Python of") for step in search(toy).steps) == 2


def test_a_long_search_stops_the_servers_of_old_experiments_but_not_of_its_releases(toy):
    toy.start("'old' in NATIVE")
    for n in range(8):
        toy.commit("Refactor", {toy.CORE: f"new {n}\n", toy.HELPERS: f"def helper(): {n}\n"})
    toy.publish("2.0")
    search(toy)
    assert toy.released and all(build.overlay for build in toy.released)


def test_no_more_of_a_native_commit_is_laid_over_a_release_that_cannot_load_its_patch(toy):
    toy.start("'old' in NATIVE")
    toy.commit("Check", {toy.OPS: ("def convert", "assert 'old' in NATIVE\ndef convert")})
    toy.publish("1.5")
    toy.commit("Tidy", {toy.OPS: ("return done", "return bool(done)")})
    both_halves = {toy.CORE: "new\n", toy.OPS: ("assert 'old'", "assert 'new'")}
    fix = toy.commit("Keep the axis", both_halves)
    toy.publish("2.0")
    found = search(toy, failing="1.5")
    assert suspects(found)[0] == fix
    kinds = {step.label.split()[0] for step in found.steps if fix[:7] in step.label}
    assert fix[:7] in kinds and "files" not in kinds


def test_a_hang_is_waited_for_in_full_only_to_confirm_the_commit(toy, fix, monkeypatch):
    waits, run = [], toy.warm

    def hanging(build, trial):
        if not (seen := run(build, trial)).raised:
            return seen
        waits.append(trial.seconds)
        return seen.but(
            ending="timeout", raised=(), stack=[Frame(file=toy.OPS, function="convert")]
        )

    monkeypatch.setattr(toy, "warm", hanging)
    findings = toy.findings().but(expectation=Expectation(signatures=[Signature(kind=Kind.HANG)]))
    assert bisect(toy, findings).commit.sha == fix
    assert (waits.count(toy.settings.hang_seconds), set(waits[:-1])) == (1, {2})


@pytest.mark.parametrize(
    ("source", "reason"),
    [("", "turned off"), ("builds", "cannot be read"), ("missing", "could not be cloned")],
)
def test_without_a_clone_it_ends_at_the_releases(toy, fix, tmp_path, source, reason):
    toy.configure(tvm_git=source and str(tmp_path / source), cache=tmp_path / "cache")
    result = search(toy)
    assert (result.releases, result.commit, result.suspects) == (("1.0", "2.0"), None, ())
    assert reason in result.evidence
    assert str(tmp_path) not in result.evidence


def test_without_the_lower_tag_it_ends_at_the_releases(toy, fix):
    toy.history.git("tag", "--delete", "v1.0")
    assert "no tag for 1.0" in search(toy).evidence


def test_installs_and_a_busy_machine_do_not_count_against_the_budget(toy, candidates, monkeypatch):
    hours = itertools.count(step=3600)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: next(hours)))
    result = search(toy)
    assert (result.commit.sha, result.timeouts) == (candidates, 0)


def test_a_search_that_ran_out_of_time_says_that_first_and_keeps_what_it_learned(toy, candidates):
    toy.configure(bisect_seconds=1)
    result = search(toy)
    assert (result.commit, result.suspects, result.resumes) == (None, (), True)
    assert result.evidence == Search.RESUMING(seconds=1)
    assert result.releases == ("2.0rc0", "2.0")
    assert "ative" not in result.evidence


@pytest.fixture
def hidden_fix(toy):
    """Several commits look likelier."""
    toy.start("True")
    for n in range(5):
        edit = (f"spare = {n}", f"spare = {n + 1}")
        toy.commit("Fix the axis that conversion loses", {toy.OPS: edit})
    commit = toy.commit("Tidy", {toy.OPS: FIX})
    toy.publish("2.0")
    return commit


def test_it_resumes_by_itself_and_runs_no_experiment_twice(toy, hidden_fix):
    whole, seen = search(toy), []
    toy.configure(bisect_seconds=math.ceil((len(whole.steps) - 4) / 3))
    findings = toy.findings().but(culprit=Culprit(version="1.0", evidence=""))
    result = run_to_end(Order(stage="bisect", case=toy.case, findings=findings), toy, seen.append)
    assert (result.bisection.commit.sha, result.bisection.timeouts) == (hidden_fix, 0)
    assert seen[0].bisection.timeouts == 1
    assert "time limit" not in result.bisection.evidence

    def experiments(bisection):
        return [step.label for step in bisection.steps if step.label not in ("1.0", "2.0")]

    assert experiments(result.bisection) == experiments(whole)


def test_a_search_that_keeps_running_out_ends_and_says_how_to_go_further(toy, hidden_fix):
    toy.configure(bisect_seconds=1e-9)
    earlier = search(toy).but(timeouts=MOST_RESUMPTIONS)
    result = bisect(toy, toy.findings().but(bisection=earlier))
    assert ("A larger `TVM_REPRO_BISECT_SECONDS`" in result.evidence, result.resumes) == (
        True,
        False,
    )


def with_minimal(toy, script):
    return bisect(toy, toy.findings().but(minimized=Minimized(version="1.0", script=script)))


def test_it_searches_with_the_minimal_case_and_confirms_with_the_original(toy, fix):
    assert with_minimal(toy, "(convert())").commit.sha == fix
    assert toy.scripts == ["(convert())"] * 4 + ["convert()"] * 2


def test_a_minimal_case_that_does_not_show_the_boundary_is_not_used(toy, fix):
    assert with_minimal(toy, "other()").commit.sha == fix
    assert toy.scripts.count("other()") == 2


def test_a_commit_that_fixes_only_the_minimal_case_is_not_named(toy):
    toy.start("True", helper="True")
    toy.commit("Fix the axis that conversion loses", {toy.HELPERS: ("True", "False")})
    commit = toy.commit("Tidy", {toy.OPS: FIX})
    toy.publish("2.0")
    result = with_minimal(toy, f'helper() and exec("raise ValueError({BUG!r})")')
    assert result.commit.sha == commit
    assert "of the minimal case, but not of the original" in result.evidence


def flaky_fix(toy, condition):
    toy.start(condition)
    toy.commit("Fix the axis that conversion loses", {toy.HELPERS: ("False", "None")})
    commit = toy.commit("Tidy", {toy.OPS: (condition, "False")})
    toy.publish("2.0")
    return commit


def test_a_flaky_case_gets_repeated_runs_and_a_confidence(toy):
    commit = flaky_fix(toy, "SEED % 3 == 2")
    result = search(toy, failures=7, attempts=20)
    assert result.commit.sha == commit
    assert 0.99 <= result.confidence < 1
    assert "7 of 20" in result.evidence


def test_a_case_that_proves_flaky_only_now_is_repeated_too(toy):
    commit = flaky_fix(toy, "SEED % 3 == 2")
    result = search(toy, failures=3, attempts=3)
    assert result.commit.sha == commit
    assert result.confidence >= 0.95


def test_a_case_that_seldom_fails_gets_no_claim(toy):
    flaky_fix(toy, "SEED % 20 == 0")
    result = search(toy, failures=1, attempts=20)
    assert (result.commit, result.confidence) == (None, None)
    assert "too few" in result.evidence


def slowdown(toy, seconds):
    toy.start("False", helper="(1.0)")
    toy.pad(2)
    commit = toy.commit("Tidy the helper", {toy.HELPERS: ("(1.0)", f"({seconds})")})
    toy.commit("Finish", {toy.OPS: ("done = False", "done = True")})
    toy.publish("2.0")
    return commit, toy.findings(failing="2.0", passing="1.0").but(
        program=Program(source="f'{helper()} s'"),
        expectation=Expectation(signatures=(Signature(kind=Kind.SLOW),)),
    )


def test_finds_the_commit_behind_a_slowdown(toy):
    commit, findings = slowdown(toy, 9.5)
    result = bisect(toy, findings)
    assert (result.direction, result.commit.sha) == ("broke", commit)
    assert "9.50×" in result.steps[0].summary + result.steps[1].summary


def test_names_no_commit_for_a_slowdown_that_noise_could_explain(toy):
    result = bisect(toy, slowdown(toy, 1.6)[1])
    assert not result.commit
    assert result.evidence == Search.TOO_CLOSE(slow="2.0", fast="1.0", ratio=2)
