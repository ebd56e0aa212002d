"""Tries a pull request, or main, on the newest release that fails."""

import re
from dataclasses import dataclass

from workers.bisect import explain
from workers.bisect.builds.runner import Bench, OutOfTime, Result, Setup
from workers.bisect.releases import bare, failure_rate
from workers.bisect.wheels import CommitWheels
from workers.errors import BadInput
from workers.history.changes import is_native, is_python, pull_request_of
from workers.history.clone import open_history
from workers.history.overlays import DoesNotApply, Overlay, Overlays
from workers.history.repository import NoHistory, Repository
from workers.history.span import find_release
from workers.model.bisection import TriedChange
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.model.trial import Build
from workers.reasons.bisect import Label, Try, joined
from workers.stages import Stage
from workers.trials.lab import Lab


class _CannotTry(NoHistory):
    pass


@dataclass(frozen=True)
class _Plan:
    without: Setup
    having: Setup
    native_left_out: bool


def try_change(lab: Lab, findings: Findings, change: str) -> TriedChange:
    """`change` is `#123` or `main`; anything else raises BadInput."""
    if not re.fullmatch(r"main|#[0-9]{1,9}", change):
        raise BadInput("Only `main` or a pull request, such as `#123`, can be tried.")
    tried = TriedChange(change=change, outcome=Outcome.INCONCLUSIVE, summary="")
    if findings.program is None or not findings.runs_with(Outcome.REPRODUCED):
        return tried.but(summary=Try.NO_FAILURE())
    version = findings.newest_failing.version
    bench = Bench(lab, findings, findings.program)
    bench.rate = failure_rate(findings, version)
    try:
        repository = open_history(lab.settings, max_age=0)
        base, head = (None, repository.main()) if change == "main" else _find(repository, change)
        tried = tried.but(sha=head)
        outcome, summary = _run(bench, _plan(bench, repository, version, change, base, head))
        tried = tried.but(outcome=outcome, summary=summary)
    except NoHistory as error:
        tried = tried.but(summary=error.reason)
    except OutOfTime:
        tried = tried.but(summary=explain.out_of_time(Stage.TRY.seconds(lab.settings)))
    return tried.but(steps=tuple(bench.steps))


def _find(repository: Repository, change: str) -> tuple[str, str]:
    """The commits before and after a pull request: as it was merged, or else as it stands."""
    number, main = int(change[1:]), repository.main()
    for sha, subject in repository.subjects("--fixed-strings", f"--grep=(#{number})", main).items():
        if pull_request_of(subject) == number and (parent := repository.resolve(f"{sha}^")):
            return parent, sha
    head = repository.pull_request(number)
    if head is None:
        raise _CannotTry(Try.UNKNOWN(change=change))
    base = repository.merge_base(main, head)
    if base is None:
        raise _CannotTry(Try.UNRELATED())
    return base, head


def _plan(
    bench: Bench, repository: Repository, version: str, change: str, base: str | None, head: str
) -> _Plan:
    """`base` is None for main."""
    installed = bench.lab.environments.ensure(version)
    release = find_release(repository, version, installed.commit)
    if (start := base or release) is None:
        raise _CannotTry(Try.CLONE_BEHIND(version=version))
    paths = repository.changed(start, head)
    native, python = any(map(is_native, paths)), any(map(is_python, paths))

    if native and (setting := bench.lab.settings.commit_wheels):
        wheels = CommitWheels(setting)
        # The operator's command runs outside the sandbox, so it never gets a stranger's commit.
        merged = repository.merge_base(repository.main(), head) == head
        get = (
            (lambda commit: wheels.get(commit, bench.seconds_left)) if merged else wheels.in_folder
        )
        if (wheel := get(head)) and ((before := base and get(base)) or not base):
            label = Label.WHEEL_BEFORE(change=change) if before else version
            without = Setup(label, Build(version=version, wheel=before or None))
            having = Setup(Label.WHEEL(change=change), Build(version=version, wheel=wheel))
            return _Plan(without, having, False)
    if not python:
        raise _CannotTry(Try.NATIVE() if native else Try.NO_CODE())

    def over(label: Label, overlay: Overlay) -> Setup:
        return Setup(label(change=change, version=version), Build(version=version, overlay=overlay))

    overlays = Overlays(repository, installed.site_packages, release or head)
    if base is None:
        return _Plan(bare(version), over(Label.TREE, overlays.snapshot(head)), native)
    try:
        patch = overlays.patch(base, head)
    except DoesNotApply as conflict:
        changed = overlays.changed(base, head)
        without = over(Label.FILES_BEFORE, overlays.snapshot(base, changed))
        if bench.run(without)[0].outcome != Outcome.REPRODUCED:
            raise _CannotTry(Try.CONFLICT(version=version, file=str(conflict)[:200])) from None
        return _Plan(without, over(Label.FILES_AFTER, overlays.snapshot(head, changed)), native)
    if not patch:
        raise _CannotTry(Try.ALREADY_IN(version=version))
    return _Plan(bare(version), over(Label.APPLIED, patch), native)


def _run(bench: Bench, plan: _Plan) -> tuple[Outcome, str]:
    if bench.rate.too_rare:
        raise _CannotTry(Try.TOO_FLAKY())
    [without] = bench.run(plan.without)
    if without.outcome != Outcome.REPRODUCED:
        raise _CannotTry(Try.BASE_PASSES(summary=_said(without)))
    bench.take_as(plan.without, without)
    [having] = bench.run_afresh(plan.having)
    builds = {"without": plan.without.label, "having": plan.having.label}
    if having.outcome == Outcome.PASSED:
        reasons: list[str] = [Try.FIXES(**builds)]
        if plan.native_left_out:
            reasons.append(Try.NATIVE_UNTRIED())
        if bench.rate.flaky:
            percent = int(bench.rate.confidence(having.runs) * 100)
            reasons += [explain.flaky(bench.rate, having.runs), Try.CONFIDENCE(percent=percent)]
        return Outcome.PASSED, joined(*reasons)
    result = Try.STILL_FAILS if having.outcome == Outcome.REPRODUCED else Try.UNDECIDED
    summary = result(**builds, summary=_said(having))
    if plan.native_left_out:
        return Outcome.INCONCLUSIVE, joined(summary, Try.NATIVE_MAY_FIX())
    return having.outcome, summary


def _said(result: Result) -> str:
    return result.summary.rstrip(".")
