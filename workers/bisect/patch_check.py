"""Tries a pull request, or main, on the newest release that fails."""

import re
from dataclasses import dataclass

from workers.bisect import wording
from workers.bisect.builds.runner import Bench, OutOfTime, Result, Setup
from workers.bisect.history.changes import is_native, is_python, pull_request_of
from workers.bisect.history.clone import open_history
from workers.bisect.history.overlays import DoesNotApply, Overlay, Overlays
from workers.bisect.history.repository import NoHistory, Repository
from workers.bisect.history.span import find_release
from workers.bisect.releases import bare, failure_rate
from workers.bisect.wheels import CommitWheels
from workers.errors import BadInput
from workers.model.bisection import TriedChange
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.model.trial import Build
from workers.trials.lab import Lab


class _CannotTry(Exception):
    """The message is the reason, as a sentence."""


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
        return tried.but(summary="No release shows the failure, so a pass would prove nothing.")
    version = findings.newest_failing.version
    bench = Bench(lab, findings, findings.program)
    bench.rate = failure_rate(findings, version)
    try:
        repository = open_history(lab.settings, max_age=0)
        base, head = (None, repository.main()) if change == "main" else _find(repository, change)
        tried = tried.but(sha=head)
        outcome, summary = _run(bench, _plan(bench, repository, version, change, base, head))
        tried = tried.but(outcome=outcome, summary=summary)
    except (NoHistory, _CannotTry) as reason:
        tried = tried.but(summary=str(reason))
    except OutOfTime:
        tried = tried.but(summary=wording.out_of_time(lab.settings.bisect_seconds))
    return tried.but(steps=tuple(bench.steps))


def _find(repository: Repository, change: str) -> tuple[str, str]:
    """The commits before and after a pull request: as it was merged, or else as it stands."""
    number, main = int(change[1:]), repository.main()
    for sha, subject in repository.subjects("--fixed-strings", f"--grep=(#{number})", main).items():
        if pull_request_of(subject) == number and (parent := repository.resolve(f"{sha}^")):
            return parent, sha
    head = repository.pull_request(number)
    if head is None:
        raise _CannotTry(f"The clone has no pull request {change}, and could not fetch one.")
    base = repository.merge_base(main, head)
    if base is None:
        raise _CannotTry("It shares no history with main.")
    return base, head


def _plan(
    bench: Bench, repository: Repository, version: str, change: str, base: str | None, head: str
) -> _Plan:
    """`base` is None for main."""
    installed = bench.lab.environments.ensure(version)
    release = find_release(repository, version, installed.commit)
    if (start := base or release) is None:
        raise _CannotTry(f"The clone lacks {version}, so its main may be older than that release.")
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
            label = f"wheel from before {change}" if before else version
            without = Setup(label, Build(version=version, wheel=before or None))
            return _Plan(
                without, Setup(f"wheel of {change}", Build(version=version, wheel=wheel)), False
            )
    if not python:
        raise _CannotTry(
            "The change is native, and cannot be tried without compiling TVM."
            if native
            else "It changes none of the code that goes into a wheel."
        )

    def over(label: str, overlay: Overlay) -> Setup:
        return Setup(f"{label} on {version}", Build(version=version, overlay=overlay))

    overlays = Overlays(repository, installed.site_packages, release or head)
    if base is None:
        return _Plan(bare(version), over("Python of main", overlays.snapshot(head)), native)
    try:
        patch = overlays.patch(base, head)
    except DoesNotApply as conflict:
        changed = overlays.changed(base, head)
        without = over(f"files of {change}, before it,", overlays.snapshot(base, changed))
        if bench.run(without)[0].outcome != Outcome.REPRODUCED:
            raise _CannotTry(
                f"Its patch does not apply to {version} (`{str(conflict)[:200]}`), "
                "and its files from before the change do not show the failure there."
            ) from None
        return _Plan(without, over(f"files of {change}", overlays.snapshot(head, changed)), native)
    if not patch:
        raise _CannotTry(f"{version} already has its Python changes, and fails.")
    return _Plan(bare(version), over(f"{change} applied", patch), native)


def _run(bench: Bench, plan: _Plan) -> tuple[Outcome, str]:
    if bench.rate.too_rare:
        raise _CannotTry("The case fails too seldom for any number of passes to show a fix.")
    [without] = bench.run(plan.without)
    if without.outcome != Outcome.REPRODUCED:
        raise _CannotTry(
            f"The unpatched build did not fail ({_said(without)}), so it was not tried."
        )
    bench.take_as(plan.without, without)
    [having] = bench.run_afresh(plan.having)
    start = f"The case fails with {plan.without.label}"
    if having.outcome == Outcome.PASSED:
        sentences = [f"{start}, and passes with {plan.having.label}."]
        if plan.native_left_out:
            sentences.append("Its native changes were not tried.")
        if bench.rate.flaky:
            confidence = int(bench.rate.confidence(having.runs) * 100)
            sentences.append(f"{wording.flaky(bench.rate, having.runs)} Confidence: {confidence}%.")
        return Outcome.PASSED, " ".join(sentences)
    result = "still fails" if having.outcome == Outcome.REPRODUCED else "cannot tell"
    summary = f"{start}, and {result} with {plan.having.label} ({_said(having)})."
    if plan.native_left_out:
        # The fix may well be in the part that was left out.
        return (
            Outcome.INCONCLUSIVE,
            f"{summary} Its native changes cannot be tried without compiling TVM.",
        )
    return having.outcome, summary


def _said(result: Result) -> str:
    return result.summary.rstrip(".")
