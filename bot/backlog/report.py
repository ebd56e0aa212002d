"""The backlog's report, as Markdown for people and CSV for spreadsheets."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bot import duplicates, wording
from bot.comment import headline, links
from bot.comment.text import code, line, paragraphs, prose, table
from bot.github.values import Issue
from workers.model.case import Case
from workers.model.findings import Findings, Verdict
from workers.model.judgement import Outcome
from workers.reasons.verdicts import Beside

MARKDOWN, CSV = "backlog.md", "backlog.csv"
RETRACTED, UNCHECKED = "retracted", "not-checked"
SECTIONS = {
    "Fixed, and could be closed": (Verdict.FIXED,),
    "Still fails": (Verdict.REGRESSION, Verdict.PRESENT),
    "Needs information": (Verdict.NEEDS_INFO,),
    "Not reproduced": (Verdict.NOT_REPRODUCED,),
    "Fails on an old version, and newer ones cannot tell": (Verdict.OBSOLETE,),
    "Needs hardware": (Verdict.NEEDS_HARDWARE,),
    "Not a bug report": (Verdict.NOT_A_BUG_REPORT,),
    "Retracted by a maintainer": (RETRACTED,),
    "Could not be checked": (UNCHECKED,),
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
    def details(self) -> str:
        if self.case and self.findings:
            return " ".join(wording.explanations(self.case, self.findings))
        return self.problem


def tally(entries: Sequence[Entry]) -> dict[str, int]:
    found = Counter(entry.verdict for entry in entries)
    counts = {title: sum(found[v] for v in verdicts) for title, verdicts in SECTIONS.items()}
    return {title: number for title, number in counts.items() if number}


def write(repository: str, entries: Sequence[Entry], total: int, out: Path) -> None:
    alike = _duplicates(entries)
    (out / MARKDOWN).write_text(_markdown(repository, entries, total, alike), encoding="utf-8")
    with (out / CSV).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, _COLUMNS, quoting=csv.QUOTE_ALL)
        writer.writeheader()
        for entry in entries:
            row = _record(entry, alike[entry.issue.number])
            writer.writerow({name: _inert(value) for name, value in row.items()})


def _duplicates(entries: Sequence[Entry]) -> dict[int, list[int]]:
    keys = {e.issue.number: duplicates.keys(e.findings) if e.findings else set() for e in entries}
    return {
        number: sorted(other for other in keys if other != number and own & keys[other])
        for number, own in keys.items()
    }


def _markdown(
    repository: str, entries: Sequence[Entry], total: int, alike: dict[int, list[int]]
) -> str:
    def link(number: int) -> str:
        return f"[#{number}]({links.issue_url(repository, number)})"

    def row(entry: Entry) -> list[str]:
        found = [headline(entry.findings) if entry.findings else "", prose(entry.details)]
        if others := alike[entry.issue.number]:
            found.append(Beside.DUPLICATE(issues=", ".join(map(link, others))))
        return [link(entry.issue.number), prose(entry.issue.title), " ".join(filter(None, found))]

    parts = [f"# Backlog of {code(repository)}", f"{len(entries)} of {total} open issues."]
    for title, number in tally(entries).items():
        rows = [row(entry) for entry in entries if entry.verdict in SECTIONS[title]]
        parts += [f"## {title} ({number})", table(["Issue", "Title", "Finding"], rows)]
    return paragraphs(*parts) + "\n"


def _record(entry: Entry, alike: list[int]) -> dict[str, str]:
    issue, findings = entry.issue, entry.findings
    record = {
        "number": str(issue.number),
        "url": issue.url,
        "title": issue.title,
        "verdict": entry.verdict,
        "details": entry.details,
        "likely_duplicates": " ".join(f"#{number}" for number in alike),
    }
    if findings:
        commit = wording.blamed(findings)
        record["summary"] = wording.headline(findings)
        record["commit"] = commit.sha if commit else ""
        record["guilty_pass"] = (findings.culprit and findings.culprit.pass_name) or ""
        for column, outcome in (("fails_on", Outcome.REPRODUCED), ("passes_on", Outcome.PASSED)):
            versions = (run.version for run in findings.runs_with(outcome))
            record[column] = ", ".join(wording.labelled(findings, each) for each in versions)
    return record


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula; some also split cells at `;`."""
    return re.sub(r"(^|;[ \"]*)(?=[-=+@＝＋－＠])", r"\1'", line(cell, 5000))
