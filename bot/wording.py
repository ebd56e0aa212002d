"""Findings in plain sentences, the same in the comment, the pages and the terminal.

Backticks mark code. The sentences quote strangers, so whoever shows one escapes it.
"""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from packaging.version import InvalidVersion, Version

from workers.model.bisection import Bisection, Commit, Step, TriedChange
from workers.model.case import Case
from workers.model.findings import Culprit, Findings, Run, Verdict
from workers.model.judgement import Obstacle, Outcome
from workers.model.minimized import Graph, Minimized
from workers.reasons.judge import Seen
from workers.sentences import count as count
from workers.sentences import quoted

OUTCOMES = {
    Outcome.REPRODUCED: "fails",
    Outcome.PASSED: "passes",
    Outcome.INCONCLUSIVE: "cannot tell",
}
_ERROR = re.compile(r"[\w.]*(Error|Exception)(:|$)")
_LONG_ERROR = 120
_LONGEST_CHAIN = 6
_MOST_LINES_TO_COMPARE = 2000


@dataclass(frozen=True)
class Cell:
    """What the grid says of one run."""

    outcome: Outcome
    summary: str
    remarks: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    versions: str
    cells: list[Cell | None]


def headline(findings: Findings) -> str:
    """The verdict. Where `blamed` gives a commit, ` by` that commit can replace the full stop."""
    return labelled(findings, _verdict(findings))


def _verdict(findings: Findings) -> str:
    target = "" if findings.target == "llvm" else f" for `{findings.target}`"
    match findings.verdict:
        case Verdict.NOT_A_BUG_REPORT:
            return "This reads as a request or a question, and there is no news for it."
        case Verdict.NEEDS_INFO:
            return "More information is needed to reproduce this."
        case Verdict.NEEDS_HARDWARE:
            runs = findings.runs_with(Outcome.INCONCLUSIVE)
            if any(run.compiled_only for run in runs):
                return f"Undecided: it compiles{target}, but no worker has the device to run it."
            return f"Undecided: no worker has the device to run it{target}."
        case Verdict.NOT_REPRODUCED:
            versions = _listed([run.version for run in findings.runs_with(Outcome.PASSED)])
            return f"Not reproduced{versions and ' on '}{versions}{target}."
    run = findings.newest_failing
    rate = f" in {run.failures} of {run.attempts} runs" if 0 < run.failures < run.attempts else ""
    reproduced = f"Reproduced{rate}{target} on {run.version}"
    if findings.verdict == Verdict.OBSOLETE:
        return f"{reproduced}. Newer versions cannot tell whether it is fixed."
    if findings.verdict == Verdict.PRESENT or not findings.boundary:
        alone = len({run.version for run in findings.runs}) == 1
        return f"{reproduced}, the {'only' if alone else 'newest'} version tested."
    older, newer = findings.boundary
    # Across releases that were not tested, the change may have come in any of them.
    when = f"in {newer}" if _neighbours(older, newer) else f"between {older} and {newer}"
    change = "Fixed" if findings.verdict == Verdict.FIXED else "A regression, introduced"
    return f"{reproduced}. {change} {when}."


def _neighbours(older: str, newer: str) -> bool:
    try:
        old, new = Version(older), Version(newer)
    except InvalidVersion:
        return False
    if old.release == new.release:
        return (new.post or 0) - (old.post or 0) <= 1
    return new.post is None and new.release == (old.major, old.minor + 1, 0)


def blamed(findings: Findings) -> Commit | None:
    """The confirmed commit, if it explains the verdict: a maintainer may bisect another range."""
    bisection = findings.bisection
    direction = {Verdict.FIXED: "fixed", Verdict.REGRESSION: "broke"}.get(findings.verdict)
    if not bisection or not findings.boundary or bisection.direction != direction:
        return None
    try:
        older, newer, low, high = map(Version, (*findings.boundary, *bisection.releases))
    except InvalidVersion:
        return None
    return bisection.commit if older <= low and high <= newer else None


def labelled(findings: Findings, sentence: str) -> str:
    """With each community build called one, at its first mention."""
    for version in {run.version for run in findings.runs if run.community}:
        mention = rf"(?<![\w.]){re.escape(version)}(?!\w|\.\w| \(community)"
        sentence = re.sub(mention, r"\g<0> (community build)", sentence, count=1)
    return sentence


def explanations(case: Case, findings: Findings) -> list[str]:
    """What belongs beside the verdict. A report that was decided anyway lacks nothing."""
    missing = case.missing if findings.verdict == Verdict.NEEDS_INFO else ()
    credit = f"This uses the reproduction that {quoted(case.posted_by)} posted in this thread."
    sentences = (
        *[credit] * bool(case.posted_by),
        *missing,
        *findings.reasons,
        *case.readings,
        *findings.notes,
    )
    return [labelled(findings, sentence) for sentence in dict.fromkeys(sentences)]


def targets(findings: Findings) -> list[str]:
    """The verdict's target first."""
    named = dict.fromkeys(run.target for run in findings.runs)
    return sorted(named, key=lambda target: target != findings.target)


def grid(findings: Findings) -> list[Row]:
    """Newest first, with neighbouring versions that behave alike in one row."""
    flaky = any(0 < run.failures < run.attempts for run in findings.runs)
    cells = {(run.version, run.target): _cell(run, flaky) for run in findings.runs}
    columns = targets(findings)
    versions = reversed(dict.fromkeys(run.version for run in findings.runs))
    alike = groupby(versions, key=lambda version: [cells.get((version, t)) for t in columns])
    return [Row(labelled(findings, ", ".join([*group][::-1])), row) for row, group in alike]


def _cell(run: Run, flaky: bool) -> Cell:
    remarks = []
    if flaky and run.outcome != Outcome.INCONCLUSIVE:
        times = run.failures if run.outcome == Outcome.REPRODUCED else run.attempts - run.failures
        remarks.append(f"{times} of {count(run.attempts, 'run')}")
    if run.compiled_only:
        remarks.append("compiled only")
    if run.ported:
        remarks.append("ported")
    if run.obstacle == Obstacle.HARDWARE:
        return Cell(run.outcome, "cannot tell without the device", tuple(remarks))
    return Cell(run.outcome, result(run.outcome, run.summary), tuple(remarks))


def result(outcome: Outcome, summary: str) -> str:
    """An outcome in a few words, with an error as code; a long one ends with its first sentence."""
    if _ERROR.match(summary):
        if len(summary) > _LONG_ERROR:
            summary = re.sub(r"(?<=^.{40})(.*?[\w)]\.) +[A-Z].*", r"\1 …", summary)
        summary = quoted(summary)
    if outcome == Outcome.PASSED and Seen.ROUNDING.matches(summary):
        return "passes; the difference is only rounding"
    if Seen.REFUSES.matches(summary):
        return "refuses it on purpose"
    if outcome == Outcome.PASSED or not summary:
        return OUTCOMES[outcome]
    return summary if outcome == Outcome.REPRODUCED else f"{OUTCOMES[outcome]}: {summary}"


def step_results(steps: Iterable[Step]) -> list[tuple[Step, str]]:
    """The failure is spelled out once, so that the change of outcome stands out."""
    seen, results = set(), []
    for step in steps:
        text = result(step.outcome, step.summary)
        repeated = step.outcome == Outcome.REPRODUCED and text in seen
        results.append((step, OUTCOMES[step.outcome] if repeated else text))
        seen.add(text)
    return results


def culprit(found: Culprit) -> str:
    if found.pass_name:
        return f"The guilty pass is `{found.pass_name}`."
    return f"It goes wrong in {found.stage}." if found.stage else ""


def module_diff(found: Culprit) -> str:
    """Empty where the pass left no module, or where comparing would take too long."""
    before, after = found.before.splitlines(), found.after.splitlines()
    if not before or not after or len(before) + len(after) > _MOST_LINES_TO_COMPARE:
        return ""
    return "\n".join(difflib.unified_diff(before, after, "before", "after", lineterm=""))


def search(bisection: Bisection) -> str:
    older, newer = bisection.releases
    what = "It broke" if bisection.direction == "broke" else "It was fixed"
    sure = "" if bisection.confidence is None else f" Confidence: {_percent(bisection.confidence)}."
    return f"{what} between {older} and {newer}.{sure}"


def _percent(share: float) -> str:
    """Rounded down, so that nearly certain never reads as certain."""
    return f"{int(share * 1000) / 10:g}%"


def tried(change: TriedChange) -> str:
    name = f"`{change.change}`" + (f" (`{change.sha[:7]}`)" if change.sha else "")
    opening = {
        Outcome.PASSED: f"{name} fixes this case.",
        Outcome.REPRODUCED: f"{name} does not fix this case.",
        Outcome.INCONCLUSIVE: f"Could not tell whether {name} fixes it.",
    }
    return f"{opening[change.outcome]} {change.summary}".strip()


def reduction(findings: Findings) -> str:
    if not (minimized := findings.minimized):
        return ""
    if not minimized.script:
        return f"No minimal reproduction could be confirmed. {minimized.reason}".strip()
    before, after = minimized.graph_before, minimized.graph_after
    if before and after and after.size < before.size:
        chain = _chain(after)
        return f"The model shrinks from {before.size} nodes to {after.size}{chain}."
    if after:
        return f"The model has {count(after.size, 'node')}{_chain(after)}."
    reporters_own = findings.program and findings.program.origin == "report"
    if reporters_own and 0 < minimized.lines_after < minimized.lines_before:
        return f"The script shrinks from {minimized.lines_before} lines to {minimized.lines_after}."
    return ""


def _chain(graph: Graph) -> str:
    if not 0 < len(graph.operators) <= _LONGEST_CHAIN:
        return ""
    in_line = {(index, index + 1) for index in range(len(graph.operators) - 1)}
    return ": " + (" → " if set(graph.edges) == in_line else ", ").join(
        f"`{operator}`" for operator in graph.operators
    )


def confirmation(minimized: Minimized) -> str:
    passes = f" and passes on {minimized.passes_on}" if minimized.passes_on else ""
    return f"In a fresh interpreter it fails on {minimized.version}{passes}."


def _listed(items: Iterable[str]) -> str:
    *rest, last = [*items] or [""]
    return f"{', '.join(rest)} or {last}" if rest else last
