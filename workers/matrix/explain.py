"""Sentences that go with a verdict: why, what is missing, and what to keep in mind."""

import re
from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from workers.matrix.verdict import most_telling
from workers.model.case import Case, Kind, Program
from workers.model.findings import Run, Verdict
from workers.model.judgement import Obstacle, Outcome
from workers.model.observation import Observation
from workers.sentences import quoted

_ADVICE = {
    Obstacle.API: "The script uses something that the releases tested do not have: {}",
    Obstacle.PACKAGE: "The script imports a package that is not available here: {}. "
    "Attach that code, or leave it out of the script.",
    Obstacle.FILE: "The script opens a file that did not come with the report: {}. "
    "Attach it, or build its contents in the script.",
    Obstacle.SCRIPT: "The script stops short of showing a fault in TVM: {}",
    Obstacle.OTHER_FAILURE: "The script fails, but not in the way reported: {}. "
    "Check that the script and the error in the report belong together.",
    Obstacle.LIMIT: "The script did not finish: {}. Send a smaller case.",
    Obstacle.NO_CHECK: "The script runs to its end, but gives nothing to judge by. "
    "Add an assertion that fails on the bug.",
}


def reasons(
    case: Case, verdict: Verdict, runs: Sequence[Run], program: Program, own: str | None
) -> list[str]:
    if verdict == Verdict.OBSOLETE:
        if re.search(r"\brelay\b", program.source + " ".join(program.argv)):
            return ["The case needs Relay, which was removed in TVM 0.20."]
        newest = runs[-1]
        ported = "Even after porting, the" if newest.ported else "The"
        return [f"{ported} case cannot tell on {newest.version}: {quoted(newest.summary)}."]
    if verdict.reproduced or verdict == Verdict.NEEDS_HARDWARE:
        return []
    run = most_telling(runs, own)
    if run.outcome == Outcome.PASSED:
        rounding = run.summary.startswith("only rounding")
        return [f"On {run.version} the difference is {run.summary}."] if rounding else []
    if case.missing and run.obstacle in (Obstacle.FILE, Obstacle.PACKAGE):
        return []  # reading the report has already said so
    if case.symptom.kind == Kind.SLOW and run.obstacle == Obstacle.NO_CHECK:
        return ["A slowdown needs something to be slower than: name a release that was fast."]
    if case.symptom.kind == Kind.CRASH and run.signature and run.signature.kind == Kind.EXCEPTION:
        return [f"On {run.version} it does not crash, but raises {quoted(run.summary)}."]
    advice = _ADVICE[run.obstacle or Obstacle.SCRIPT].format(quoted(run.summary))
    return [advice.removesuffix(".") + "."]


def reference_notes(verdict: Verdict, runs: Sequence[Run], seen: Observation) -> list[str]:
    """A script's expected values can be wrong too. `seen` is of the newest release."""
    wrong = [c for c in seen.comparisons if c.result in ("values", "shape")]
    own = wrong and all(c.against in ("script", "printed") for c in wrong) and not seen.frontend
    is_wrong_result = (signature := runs[-1].signature) and signature.kind == Kind.WRONG_RESULT
    if own and verdict == Verdict.PRESENT and is_wrong_result:
        return ["No release passes, and the script's own expected values are the only reference."]
    return []


def version_notes(case: Case, runs: Sequence[Run], reporters_version: str | None) -> list[str]:
    stated, newest = case.reported_version, runs[-1].version
    if not stated or reporters_version in [run.version for run in runs]:
        return []
    try:
        newer = Version(stated).release[:2] > Version(newest).release[:2]
    except InvalidVersion:
        return [f"The reporter built TVM from source, which may be newer than {newest}."]
    if newer:
        return [f"The reporter's version, {quoted(stated)}, is newer than anything tested."]
    return [f"The reporter's version, {quoted(stated)}, is not among the builds tested."]
