"""The words of a search, and the text that an investigation or a review is found by."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workers.model.case import Case
from workers.model.changes import Review
from workers.model.findings import Findings
from workers.model.judgement import Outcome

MOST_WORDS = 10
_END_OF_LOG = 4000
_BETWEEN_WORDS = re.compile(r'[\s"“”`…]+')
_REFERENCE = re.compile(
    r"(?:(?:https?://)?[^/]+/)??([\w.-]+/[\w.-]+)(?:#|/issues/|/pull/)([0-9]{1,9})(?:[/?#].*)?"
)
_NUMBER = re.compile(r"(?<![\w.])#?[0-9]{1,9}(?!\w|\.\w)")


class Word(NamedTuple):
    """One word of a search. It may also be a number, or name an issue or a pull request."""

    text: str
    number: int | None = None
    repository: str | None = None


def words(search: str) -> list[Word]:
    """Quotation marks only separate words, so a quoted title finds what the bare title does."""
    texts = (text.strip("'‘’") for text in _BETWEEN_WORDS.split(search))
    return [_word(text) for text in texts if text][:MOST_WORDS]


def _word(text: str) -> Word:
    if reference := _REFERENCE.fullmatch(text):
        return Word(text, int(reference[2]), reference[1].lower())
    return Word(text, int(text.lstrip("#")) if _NUMBER.fullmatch(text) else None)


def numbers(text: str) -> set[str]:
    """Those that stand alone in the text. `#42` is found as 42 too."""
    return {form for number in _NUMBER.findall(text) for form in (number, number.lstrip("#"))}


def headline_facts(findings: Findings) -> Iterator[str]:
    """The failure and its commit. A search for a number looks only at these."""
    yield from (run.summary for run in findings.runs if run.outcome == Outcome.REPRODUCED)
    if findings.bisection and (commit := findings.bisection.commit):
        yield from (commit.sha, commit.sha[:7], commit.subject)


def of_case(case: Case) -> Iterator[str]:
    yield from (*case.symptom.messages, *case.missing, *case.readings)
    yield from (file.name for file in case.files)


def of_findings(findings: Findings) -> Iterator[str]:
    """What the page says of them, apart from code and logs."""
    yield from headline_facts(findings)
    yield from (*findings.reasons, *findings.notes)
    yield from (run.summary for run in findings.runs if run.outcome != Outcome.PASSED)
    if program := findings.program:
        yield from (program.description, *program.changes)
    if culprit := findings.culprit:
        yield from (culprit.pass_name or "", culprit.stage or "")
    if diagnosis := findings.diagnosis:
        for place in (*diagnosis.locations, *diagnosis.stack):
            yield from (f"{place.file}:{place.line or ''}", place.function or "", place.evidence)
        for condition in diagnosis.conditions:
            yield from (condition.what, *condition.fails, *condition.passes)
        yield from (diagnosis.node, *diagnosis.workarounds)
    if small := findings.minimized:
        yield from (small.test_location or "", *small.files)
        for graph in (small.graph_after, small.graph_before):
            yield from graph.operators if graph else ()
    if bisection := findings.bisection:
        for suspect in bisection.suspects:
            yield from (suspect.commit.sha, suspect.commit.subject)


def of_tried(findings: Findings) -> Iterator[str]:
    for change in findings.tried:
        yield from (change.change, change.summary)


def of_code_and_logs(findings: Findings) -> Iterator[str]:
    """A template is left out, since it is the same for many reports."""
    if findings.minimized:
        yield findings.minimized.script or ""
    if findings.program and findings.program.origin != "template":
        yield findings.program.source
    for run in reversed(findings.runs):
        yield run.log[-_END_OF_LOG:] if run.outcome != Outcome.PASSED else ""


def of_review(review: Review) -> Iterator[str]:
    yield from (review.sha or "", *review.unchecked)
    for test in review.tests:
        yield from (test.name, test.summary)
    for difference in (*review.breaks, *review.still_fails, *review.fixes):
        yield from (difference.name, difference.summary, difference.script or "")


def as_shown(texts: Iterator[str]) -> str:
    """Each word once, and without the backticks that mark code."""
    return " ".join(dict.fromkeys(" ".join(texts).replace("`", "").split()))
