"""The backlog's report, as Markdown for people and CSV for spreadsheets."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bot import duplicates, wording
from bot.comment import links, summary
from bot.comment.text import code, line, paragraphs, prose, table
from bot.duplicates import Duplicate
from bot.github.values import Issue
from bot.report_parts import UNCONFIRMED, parts_of, status, whole_runs
from workers.model.case import Case
from workers.model.findings import Findings, Verdict
from workers.model.judgement import Outcome
from workers.reasons.titles import Backlog

MARKDOWN, CSV = "backlog.md", "backlog.csv"
RETRACTED, UNCHECKED = "retracted", "not-checked"
SECTIONS: dict[str, tuple[str, ...]] = {
    Backlog.FIXED(): (Verdict.FIXED,),
    Backlog.FAILS(): (Verdict.REGRESSION, Verdict.PRESENT),
    Backlog.UNCONFIRMED(): (UNCONFIRMED,),
    Backlog.NEEDS_INFO(): (Verdict.NEEDS_INFO,),
    Backlog.NOT_REPRODUCED(): (Verdict.NOT_REPRODUCED,),
    Backlog.OBSOLETE(): (Verdict.OBSOLETE,),
    Backlog.NEEDS_HARDWARE(): (Verdict.NEEDS_HARDWARE,),
    Backlog.NOT_A_BUG_REPORT(): (Verdict.NOT_A_BUG_REPORT,),
    Backlog.RETRACTED(): (RETRACTED,),
    Backlog.UNCHECKED(): (UNCHECKED,),
}
_COLUMNS = (
    *("number", "url", "title", "verdict", "summary", "details", "fails_on", "passes_on"),
    *("commit", "guilty_pass", "likely_duplicates"),
)


@dataclass(frozen=True)
class Entry:
    issue: Issue
    case: Case | None = None
    findings: Findings | None = None
    retracted: bool = False
    problem: str = ""

    @property
    def verdict(self) -> str:
        if self.findings:
            return self.findings.verdict
        return RETRACTED if self.retracted else UNCHECKED

    @property
    def status(self) -> str:
        """This decides its section, so an issue with one part undecided is not listed as fixed."""
        return status(self.findings) if self.findings else self.verdict

    @property
    def details(self) -> str:
        if self.case and self.findings:
            return " ".join(wording.explanations(self.case, self.findings))
        return self.problem


def tally(entries: Sequence[Entry]) -> dict[str, int]:
    found = Counter(entry.status for entry in entries)
    counts = {title: sum(found[v] for v in verdicts) for title, verdicts in SECTIONS.items()}
    return {title: number for title, number in counts.items() if number}


def write(repository: str, entries: Sequence[Entry], total: int, out: Path) -> None:
    alike = _duplicates(repository, entries)
    (out / MARKDOWN).write_text(_markdown(repository, entries, total, alike), encoding="utf-8")
    with (out / CSV).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, _COLUMNS, quoting=csv.QUOTE_ALL)
        writer.writeheader()
        for entry in entries:
            row = _record(entry, alike.get(entry.issue.number, []))
            writer.writerow({name: _inert(value) for name, value in row.items()})


def _duplicates(repository: str, entries: Sequence[Entry]) -> dict[int, list[Duplicate]]:
    checked = {entry.issue.number: entry.findings for entry in entries if entry.findings}
    keys = {number: duplicates.keys(findings) for number, findings in checked.items()}
    return {
        number: duplicates.among(findings, repository, keys | {number: set()})
        for number, findings in checked.items()
    }


def _markdown(
    repository: str, entries: Sequence[Entry], total: int, alike: dict[int, list[Duplicate]]
) -> str:
    def row(entry: Entry) -> list[str]:
        number = entry.issue.number
        found = (
            summary.headline(entry.findings) if entry.findings else "",
            prose(entry.details),
            summary.duplicates(alike.get(number, [])),
        )
        link = links.issue(repository, number)
        return [link, prose(entry.issue.title), " ".join(filter(None, found))]

    parts = [f"# Backlog of {code(repository)}", f"{len(entries)} of {total} open issues."]
    for title, number in tally(entries).items():
        rows = [row(entry) for entry in entries if entry.status in SECTIONS[title]]
        parts += [f"## {title} ({number})", table(["Issue", "Title", "Finding"], rows)]
    return paragraphs(*parts) + "\n"


def _record(entry: Entry, alike: list[Duplicate]) -> dict[str, str]:
    issue, findings = entry.issue, entry.findings
    record = {
        "number": str(issue.number),
        "url": issue.url,
        "title": issue.title,
        "verdict": entry.verdict,
        "details": entry.details,
        "likely_duplicates": " ".join(dict.fromkeys(f"#{other.number}" for other in alike)),
    }
    if findings:
        bugs = [part.findings for part in parts_of(findings)]
        commits = filter(None, map(wording.blamed, bugs))
        passes = filter(None, (bug.culprit.pass_name for bug in bugs if bug.culprit))
        whole = findings.but(runs=whole_runs(findings))
        record["summary"] = wording.headline(findings)
        record["commit"] = ", ".join(commit.sha for commit in commits)
        record["guilty_pass"] = ", ".join(passes)
        for column, outcome in (("fails_on", Outcome.REPRODUCED), ("passes_on", Outcome.PASSED)):
            versions = (run.version for run in whole.runs_with(outcome))
            record[column] = ", ".join(wording.labelled(findings, each) for each in versions)
    return record


def _inert(cell: str) -> str:
    """Put a `'` before what a spreadsheet would run as a formula. Some split cells at `;`."""
    return re.sub(r"(^|;[ \"]*)(?=[-=+@＝＋－＠])", r"\1'", line(cell, 5000))
