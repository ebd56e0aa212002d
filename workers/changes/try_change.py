"""Tries one change on one case."""

from packaging.version import Version

from workers.changes.change import Change
from workers.changes.effects import CaseEffect, CaseUnderChange, cannot_tell
from workers.changes.pairs import pairs
from workers.changes.resolve import name_of, read_change
from workers.history.repository import NoHistory
from workers.model.bisection import TriedChange, with_tried
from workers.model.case import Kind
from workers.model.changes import Effect
from workers.model.findings import Findings
from workers.model.judgement import Obstacle, Outcome
from workers.model.order import Order
from workers.reasons.bisect import Search
from workers.reasons.changes import Try
from workers.stages import Stage
from workers.trials.budget import Budget, OutOfTime
from workers.trials.lab import Lab
from workers.trials.runner import Runner

_DECISIVE = (Effect.FIXES, Effect.BREAKS)


def try_patch(order: Order, lab: Lab) -> Findings:
    """The function of the stage `try`."""
    assert order.findings
    tried = try_change(lab, order.findings, order.change or "main")
    return order.findings.but(tried=with_tried(order.findings.tried, tried))


def try_change(lab: Lab, findings: Findings, change: str | Change) -> TriedChange:
    """As text, `change` is `#123`, `main`, a commit or a diff; anything else raises BadInput."""
    if isinstance(change, str):
        try:
            change = read_change(change, lab.settings)
        except NoHistory as error:
            return _tried(Change(name_of(str(change))), cannot_tell(error.reason))
    if findings.expectation.kind == Kind.SLOW:
        return _tried(change, cannot_tell(Try.SLOWDOWN()))
    if findings.program is None or not (bases := _bases(findings, change)):
        return _tried(change, cannot_tell(Try.NO_BASE()))
    runner = Runner(lab, Budget(Stage.TRY.seconds(lab.settings)))
    case, answers = CaseUnderChange(runner, findings), {}
    for version in bases:
        answers[version] = _on_release(lab, case, change, version)
        if answers[version].effect == Effect.FIXES:
            break
    # The first base is the one that the report is about, unless another shows a difference.
    base = next((v for v in reversed(answers) if answers[v].effect in _DECISIVE), bases[0])
    return _tried(change, answers[base]).but(base=base, steps=case.steps)


def _tried(change: Change, answer: CaseEffect) -> TriedChange:
    return TriedChange(
        change=change.name,
        sha=change.head,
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
            if (answer := case.on(pair)).effect != Effect.CANNOT_TELL:
                return answer
            doubts.append(answer.summary)
    except NoHistory as error:
        doubts.insert(0, error.reason)
    except OutOfTime:
        doubts.append(Search.OUT_OF_TIME(seconds=Stage.TRY.seconds(lab.settings)))
    return cannot_tell(*doubts)
