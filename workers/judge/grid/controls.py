"""The runs that try to show that a failure is not TVM's, before it is published as TVM's."""

from dataclasses import replace

from workers.judge.attempts import Attempt
from workers.judge.grid.cells import Cell, failing
from workers.judge.grid.survey import Survey
from workers.judge.results import is_reference, is_wrong
from workers.judge.rules import Facts
from workers.model.case import Kind
from workers.model.findings import Witness
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Rule, Wrong
from workers.reasons import quoted
from workers.reasons.judge import Seen
from workers.reasons.matrix import Purpose
from workers.source.overrides import without_overrides
from workers.source.parsing import parse


def on_unchanged_tvm(surveyed: Survey) -> Survey:
    """A failure that goes away with the script's changes to TVM is the script's."""
    program, cell = surveyed.program, failing(surveyed.cells)[-1]
    if program.origin != "report" or not parse(program.source):
        return surveyed
    if any(each.passes for each in surveyed.cells):
        return surveyed  # the same changes do no harm on that release
    if not (found := without_overrides(program.source)):
        return surveyed
    source, line = found
    unchanged = program.but(source=source)
    run = cell.evidence.attempt(cell.version, unchanged, surveyed.expectation, Purpose.CONTROL())
    if run.judgement.outcome != Outcome.PASSED:
        return surveyed
    summary = Seen.CHANGES_TVM(line=quoted(line[:100]), version=cell.version)
    ruling = Judgement.inconclusive(Rule.CHANGES_TVM, summary, Obstacle.SCRIPT)
    cells = [each.ruled(ruling) if each.fails else each for each in surveyed.cells]
    return Survey(cells, Expectation(symptom=surveyed.expectation.symptom))


def witness(surveyed: Survey, other_targets: list[Cell]) -> Witness:
    """The best reason to think that the failure is TVM's, for a program that reproduces."""
    cell, expectation = failing(surveyed.cells)[-1], surveyed.expectation
    kind = cell.signature.kind
    if kind not in (Kind.WRONG_RESULT, Kind.SLOW) and not _may_be_misuse(cell, expectation):
        return Witness.FAILURE_IN_TVM
    if kind == Kind.WRONG_RESULT and (found := _witness_in_the_run(cell)):
        return found
    if any(each.passes for each in surveyed.cells):
        return Witness.OTHER_RELEASE
    if kind == Kind.SLOW:
        return Witness.TVM_ITSELF  # one of its timings against another
    if any(each.passes for each in other_targets):
        return Witness.OTHER_TARGET
    if kind == Kind.WRONG_RESULT and cell.seen.executed and _differs_from_numpy(cell, expectation):
        return Witness.REFERENCE
    if cell.signature.type == Wrong.OUTPUT:
        return Witness.PASTED_OUTPUT
    if _passes_without_passes(cell, expectation):
        return Witness.WITHOUT_PASSES
    if kind == Kind.EXCEPTION:
        return Witness.DELIBERATE_ERROR
    if cell.seen.executed and cell.target == "llvm" and _passes_as_c(cell, expectation):
        return Witness.OTHER_TARGET
    return Witness.OWN_CHECK


def _may_be_misuse(cell: Cell, expectation: Expectation) -> bool:
    """True for an error that TVM raises on purpose, straight at a call of the script's."""
    failures = Facts(cell.seen, expectation).failures
    failure = next((each for each in failures if each.signature == cell.signature), None)
    if not failure or cell.seen.frontend:
        return False
    return failure.is_deliberate and not failure.in_compiler


def _witness_in_the_run(cell: Cell) -> Witness | None:
    wrong = list(filter(is_wrong, cell.seen.comparisons))
    if cell.signature.type == Wrong.ACCEPTED or any(map(is_reference, wrong)):
        return Witness.REFERENCE
    signs = (each for each in cell.seen.comparisons if each.result == "signed-zero")
    if any(map(is_reference, signs)):
        return Witness.REFERENCE
    if any(each.against == "unoptimized" or each.expected_from for each in wrong):
        return Witness.TVM_ITSELF
    # The checks that we write compare TVM with itself.
    is_ours = cell.program.origin != "report" and cell.signature.type != Wrong.OUTPUT
    return Witness.TVM_ITSELF if is_ours else None


def _with_probes(cell: Cell, expectation: Expectation, **probes: object) -> Attempt:
    program, purpose = cell.shown.program, Purpose.CONTROL()
    return cell.evidence.attempt(cell.version, program, expectation, purpose, probes=probes)


def _differs_from_numpy(cell: Cell, expectation: Expectation) -> bool:
    return "in_numpy" in _with_probes(cell, expectation, in_numpy=True).observation.probes


def _passes_without_passes(cell: Cell, expectation: Expectation) -> bool:
    """True if the check holds once the script's passes and schedule change nothing."""
    run = _with_probes(cell, expectation, passes={"skip_script": True, "keep": 0})
    return run.judgement.outcome == Outcome.PASSED


def _passes_as_c(cell: Cell, expectation: Expectation) -> bool:
    as_c = replace(cell, target="c", retargeted=True, attempts=(), ruling=None)
    return as_c.with_run(expectation, Purpose.CONTROL()).passes
