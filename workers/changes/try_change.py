"""Tries one change on one case."""

from collections.abc import Sequence

from packaging.version import Version

from workers.changes.change import Change
from workers.changes.effects import CaseEffect, CaseUnderChange, cannot_tell
from workers.changes.pairs import pairs
from workers.changes.resolve import name_of, read_change
from workers.history.repository import NoHistory
from workers.model.bisection import TriedChange, TriedPart, with_tried
from workers.model.case import Kind
from workers.model.changes import Effect, PullRequest
from workers.model.findings import Findings, ReportPart, Verdict
from workers.model.judgement import Obstacle, Outcome
from workers.model.order import Order
from workers.reasons import joined, quoted
from workers.reasons.bisect import Search
from workers.reasons.changes import Try
from workers.stages import Stage
from workers.trials.budget import Budget, OutOfTime
from workers.trials.lab import Lab
from workers.trials.runner import Runner

_WORST_FIRST = (
    Effect.BREAKS,
    Effect.CHANGES_FAILURE,
    Effect.DOES_NOT_FIX,
    Effect.CANNOT_TELL,
    Effect.FIXES,
    Effect.STILL_PASSES,
)


def try_patch(order: Order, lab: Lab) -> Findings:
    """The function of the stage `try`."""
    assert order.findings
    tried = try_change(lab, order.findings, order.change or "main", order.pull_request)
    return order.findings.but(tried=with_tried(order.findings.tried, tried))


def try_change(
    lab: Lab,
    findings: Findings,
    change: str | Change,
    pull: PullRequest | None = None,
    *,
    remember: bool = False,
) -> TriedChange:
    """As text, `change` is `#123`, `main`, a commit or a diff; anything else raises BadInput.

    With `remember`, runs without the change are kept in the cache, and taken from it.
    """
    if isinstance(change, str):
        try:
            change = read_change(change, lab.settings, pull)
        except NoHistory as error:
            return _tried(Change(name_of(str(change))), cannot_tell(error.reason))
    runner = Runner(lab, Budget(Stage.TRY.seconds(lab.settings)))
    if not findings.parts:
        return _on_one_bug(runner, findings, change, remember)
    tried = [_on_one_bug(runner, part.findings, change, remember) for part in findings.parts]
    return _of_all_parts(findings.parts, tried)


def _on_one_bug(runner: Runner, findings: Findings, change: Change, remember: bool) -> TriedChange:
    if findings.expectation.kind == Kind.SLOW:
        return _tried(change, cannot_tell(Try.SLOWDOWN()))
    if findings.program is None or not (bases := _bases(findings, change)):
        return _tried(change, cannot_tell(Try.NO_BASE()))

    def on(version: str) -> TriedChange:
        case = CaseUnderChange(runner, findings, remember=remember)
        answer = _on_release(runner.lab, case, change, version)
        return _tried(change, answer).but(base=version, steps=case.steps)

    tried = [on(bases[0])]
    if tried[0].effect != Effect.FIXES:
        # An operator's command may have only one checkout to build in.
        width = 1 if runner.lab.settings.commit_wheels else runner.lab.parallelism
        tried += runner.in_parallel(on, bases[1:], width)
    # The first base is the one that the report is about, unless another shows a difference.
    fixing = (each for each in tried if each.effect == Effect.FIXES)
    breaking = (each for each in tried[::-1] if each.effect == Effect.BREAKS)
    best = [*fixing, *breaking, tried[0]][0]
    return best.but(steps=tuple(step for each in tried for step in each.steps))


def _of_all_parts(parts: Sequence[ReportPart], tried: list[TriedChange]) -> TriedChange:
    """A change fixes a report only if it fixes each bug that remains, and breaks no other."""
    both = list(zip(parts, tried, strict=True))
    reproduced = [(part, each) for part, each in both if part.findings.verdict.reproduced]
    remaining = [each for part, each in reproduced if part.findings.verdict != Verdict.FIXED]
    wanted = remaining or [each for _, each in reproduced] or tried
    broken = [each for each in tried if each.effect == Effect.BREAKS]
    worst = min(broken or wanted, key=lambda each: _WORST_FIRST.index(each.effect))
    fixed = sum(each.effect == Effect.FIXES for each in wanted)
    return worst.but(
        summary=joined(
            Try.SOME_PARTS(fixed=fixed, count=len(wanted)) if 0 < fixed < len(wanted) else "",
            *(Try.PART(what=quoted(part.what), summary=each.summary) for part, each in both),
        ),
        steps=tuple(
            step.but(label=Try.PART(what=quoted(part.what), summary=step.label))
            for part, each in both
            for step in each.steps
        ),
        parts=tuple(TriedPart(what=p.what, result=each.effect, base=each.base) for p, each in both),
    )


def _tried(change: Change, answer: CaseEffect) -> TriedChange:
    return TriedChange(
        change=change.name,
        sha=change.sha,
        effect=answer.effect,
        summary=answer.summary,
    )


def _bases(findings: Findings, change: Change) -> list[str]:
    """The newest release that fails, then those that pass, where a change can break it.

    One of those may have the change already, and show by reverting it that it is the fix.
    """
    failing = [run.version for run in findings.runs_with(Outcome.REPRODUCED)][-1:]
    passing = [
        run.version
        for run in findings.runs
        if run.target == findings.target
        and (run.outcome == Outcome.PASSED or run.obstacle == Obstacle.NO_CHECK)
        and all(Version(run.version) > Version(version) for version in failing)
    ]
    if change.whole and failing:  # an older TVM does not break what was fixed after it
        built = change.build.version if change.build else None
        newer = [each for each in passing if not built or Version(each) <= Version(built)]
        return list(dict.fromkeys([*failing, *newer[-1:]]))
    return list(dict.fromkeys([*failing, *passing[:1] * len(failing), *passing[-1:]]))


def _on_release(lab: Lab, case: CaseUnderChange, change: Change, version: str) -> CaseEffect:
    doubts: list[str] = []
    try:
        for pair in pairs(lab, change, version):
            answer = case.on(pair)
            if answer.effect == Effect.BREAKS and change.may_be_reversed(pair):
                return cannot_tell(Try.REVERSED(version=version), answer.summary)
            if answer.effect != Effect.CANNOT_TELL:
                return answer
            doubts.append(answer.summary)
    except NoHistory as error:
        doubts.insert(0, error.reason)
    except OutOfTime:
        doubts.append(Search.OUT_OF_TIME(seconds=Stage.TRY.seconds(lab.settings)))
    return cannot_tell(*doubts)
