"""Finds the separate bugs of a report, and makes for each a Case that shows it alone.

A script often fails in further ways that nobody reported, such as a control that is meant to fail.
So a further failure counts only if the report quotes it, or names its operator or pass.
"""

import re
from dataclasses import dataclass, field

from workers.judge.attempts import Attempt
from workers.judge.claims import match
from workers.judge.failures import Failure, is_unimplemented
from workers.judge.grid.cells import Cell, failing
from workers.judge.grid.identity import nearest
from workers.judge.grid.survey import Survey
from workers.judge.messages import alike, normalize
from workers.judge.rules import Facts
from workers.judge.sameness import is_same
from workers.model.case import Case, Kind, Program, Symptom
from workers.model.judgement import Expectation, Match, Wrong
from workers.model.observation import Site
from workers.reasons.intake import Repair
from workers.reasons.matrix import BugTopic, Purpose
from workers.source.parsing import parse
from workers.source.slicing import Slicer

MOST_PARTS = 4


@dataclass(frozen=True)
class Sighting:
    """A failure in one run, with the place in the script at which it came."""

    program: Program
    slicer: Slicer
    failure: Failure
    site: Site
    names: dict[str, str]
    """The operators and passes in use there that the report names, by their lower case."""
    is_quoted: bool
    is_near: bool
    """True on the reporter's release, or the nearest to it."""


@dataclass
class _Search:
    case: Case
    sightings: list[Sighting] = field(default_factory=list)
    bugs: list[list[Sighting]] = field(default_factory=list)

    def look_at(self, program: Program, runs: list[tuple[Attempt, bool]]) -> list[Sighting]:
        slicer, symptom, found = Slicer(program.source), self.case.symptom, []
        for run, is_near in runs:
            if run.program.source.count("\n") != program.source.count("\n"):
                continue  # porting has moved its lines
            for failure in Facts(run.observation, Expectation(symptom=symptom)).failures:
                site = failure.site
                if site and site.lines and failure.in_tvm and not failure.obstacle:
                    names = site.names or sorted(slicer.called_names(site))
                    named = {name.lower(): name for name in names if name.lower() in symptom.names}
                    is_quoted = match(failure, symptom) == Match.QUOTED
                    found.append(
                        Sighting(program, slicer, failure, site, named, is_quoted, is_near)
                    )
        self.sightings += found
        return found

    def sort_in(self, sightings: list[Sighting]) -> None:
        for new in sightings:
            known = next((b for b in self.bugs if any(_is_one_bug(new, s) for s in b)), None)
            if known:
                known.append(new)
            elif new.is_quoted or self._is_named(new):
                self.bugs.append([new])

    def _is_named(self, new: Sighting) -> bool:
        failure = new.failure
        if not new.is_near or failure.is_deliberate or is_unimplemented(failure.signature):
            return False
        return failure.signature.type != Wrong.DTYPE and bool(set(new.names) - self.named())

    def named(self) -> set[str]:
        return {name for bug in self.bugs for each in bug for name in each.names}

    def leaves_something_open(self, program: Program) -> bool:
        """True if the report quotes an error, or names an operator here, that no bug explains."""
        seen = [each.failure.signature.message for each in self.sightings]
        quotes = map(normalize, self.case.symptom.messages)
        if any(seen) and not all(any(alike(quote, each) for each in seen) for quote in quotes):
            return True
        used = re.findall(
            r"[\"'= ]([A-Z]\w+)[\"'(< ]|\b(?:R|F|nn|transform)\.(\w+)\(", program.source
        )
        names = {max(groups).lower() for groups in used}
        return bool(names.intersection(self.case.symptom.names) - self.named())


def parts_of(surveyed: Survey) -> list[tuple[str, Case]]:
    """What each bug is about, and its Case. Empty unless the report has two or more."""
    program, cells = surveyed.program, surveyed.cells
    evidence = cells[0].evidence
    if program.origin != "report" or not evidence.case.symptom.from_report:
        return []
    search, near = _Search(evidence.case), nearest(cells)
    found = search.look_at(program, [(cell.shown, cell in near) for cell in cells])
    known = surveyed.expectation.signatures
    claimed = [each for each in found if any(is_same(each.failure, s) for s in known)]
    if claimed:
        search.bugs.append([next((each for each in claimed if each.is_near), claimed[0])])
    search.sort_in(found)
    if failing(cells):
        _look_further(search, near[-1], [each for each in found if each.is_near])
    if len(search.bugs) < 2:
        return []
    return [(_subject(bug, search), _alone(bug, search)) for bug in search.bugs[:MOST_PARTS]]


def _look_further(search: _Search, cell: Cell, found: list[Sighting]) -> None:
    """Run what a failure kept the script from reaching, and the report's other scripts."""
    others = [p for p in search.case.programs if p.origin == "report" and p != cell.program]
    claim = Expectation(symptom=search.case.symptom)
    for _ in range(MOST_PARTS):
        pending = [*filter(None, [_rest_of(found)]), *others]
        program = next(filter(search.leaves_something_open, pending), None)
        if not program or not parse(program.source):
            return
        others = [other for other in others if other != program]
        run = cell.evidence.attempt(cell.version, program, claim, Purpose.FURTHER_BUGS())
        search.sort_in(found := search.look_at(program, [(run, True)]))


def _rest_of(found: list[Sighting]) -> Program | None:
    ending = next((each for each in found if each.failure.ends_the_run), None)
    rest = ending and ending.slicer.after(ending.site)
    return ending.program.but(source=rest) if ending and rest else None


def _is_one_bug(first: Sighting, second: Sighting) -> bool:
    if first.program == second.program:
        slicer, sites = first.slicer, (first.site, second.site)
        if not (slicer.can_drop(sites[0], sites[1:]) and slicer.can_drop(sites[1], sites[:1])):
            return True
    one, other = first.failure.signature, second.failure.signature
    if one.kind == other.kind == Kind.EXCEPTION:
        return is_same(first.failure, other)
    # A signal, or "values differ", fits any bug. Only what was run tells two of them apart.
    apart = set(first.names) - set(second.names) and set(second.names) - set(first.names)
    return one.kind == other.kind and not apart


def _subject(bug: list[Sighting], search: _Search) -> str:
    first = bug[0]
    others = {name for each in search.bugs if each is not bug for name in each[0].names}
    names = [name for lower, name in first.names.items() if lower not in others]
    if own := names[:2] or first.failure.functions[-1:]:
        return ", ".join(own)
    return BugTopic.AT_LINE(line=first.site.lines[0])


def _alone(bug: list[Sighting], search: _Search) -> Case:
    first = bug[0]
    here = [each for each in search.sightings if each.program == first.program]
    kept = [each.site for each in here if each in bug]
    source = first.slicer.without([each.site for each in here if each not in bug], kept)
    changes = (*first.program.changes, Repair.ONE_PART())
    program = first.program.but(source=source, changes=changes)
    return search.case.but(programs=(program,), symptom=_symptom(first, search.case.symptom))


def _symptom(sighting: Sighting, whole: Symptom) -> Symptom:
    """What the report says of this bug, without the errors and signals of the others."""
    seen = sighting.failure.signature
    quotes = tuple(text for text in whole.messages if alike(normalize(text), seen.message))
    is_error = seen.kind == Kind.EXCEPTION
    return whole.but(
        kind=seen.kind,
        error_type=seen.type if is_error and quotes else None,
        messages=quotes if is_error else (),
        signal=whole.signal if seen.kind == Kind.CRASH else None,
    )
