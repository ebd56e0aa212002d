"""The stage as a whole: trace the smallest case that fails, vary it, and rank what that shows."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, product
from typing import Any

from repro_templates.compat import kind_of
from repro_templates.probes.frames import COMPILED_CODE
from workers.culprit import find_culprit
from workers.culprit.search import KEPT_MODULE, at_work, running_step
from workers.culprit.stages import importer
from workers.history.scopes import scopes_at
from workers.judge.attempts import Attempt
from workers.judge.strict import judged_error
from workers.locate import places
from workers.locate.conditions import conditions, vary
from workers.locate.converter_table import converter_table, table_of_shared_converter
from workers.locate.failing_case import FailingCase, JudgedProgram
from workers.locate.places import Clues, Spectrum
from workers.locate.slowdown import where_time_goes
from workers.locate.sources import source_of
from workers.locate.traces import Arithmetic, Intrinsics, Malformed, Native, Origins, read
from workers.locate.workarounds import workarounds
from workers.model.case import Kind
from workers.model.diagnosis import MOST_LOCATIONS, Diagnosis, Location
from workers.model.findings import Culprit, Findings
from workers.model.judgement import Outcome
from workers.model.order import Order
from workers.model.trial import Build
from workers.reasons import quoted
from workers.reasons.culprit import Guilt
from workers.reasons.locate import Known
from workers.trials.lab import Lab
from workers.trials.runner import meets_own_memory_limit, uses_up_memory

MOST_FRAMES = 8
MOST_INTRINSICS = 3


def locate(order: Order, lab: Lab) -> Findings:
    findings = order.findings
    assert findings
    lab.progress("Looking for where it goes wrong")
    case = FailingCase(lab, findings)
    lab.prepare(Build(version=case.version), lab.parallelism)
    diagnosis = Diagnosis(version=case.version)
    if case.kind == Kind.SLOW:
        diagnosis = diagnosis.but(locations=where_time_goes(case))
    elif not _may_be_leak(case) and (traced := _trace(case)):
        findings, diagnosis = _diagnose(case, *traced)
    locations = _qualified(case, (*converter_table(case), *diagnosis.locations)[:MOST_LOCATIONS])
    return findings.but(diagnosis=diagnosis.but(locations=locations, trials=case.runner.runs))


def _may_be_leak(case: FailingCase) -> bool:
    """The stack of a leak shows who asked for memory last, and not who kept it."""
    is_shown_to_grow = uses_up_memory(case.findings) and case.minimal()
    return bool(is_shown_to_grow) or meets_own_memory_limit(case.findings)


def _checks(case: FailingCase) -> dict[str, bool]:
    """How to look for the first node that goes wrong."""
    is_wrong_result = case.kind == Kind.WRONG_RESULT
    differs = case.failing.signature.type if case.failing.signature else ""
    return {"types": differs != "values", "values": is_wrong_result}


def _trace(case: FailingCase) -> tuple[JudgedProgram, Attempt] | None:
    probes: dict[str, Any] = {"origins": _checks(case)}
    if case.kind == Kind.WRONG_RESULT:
        probes |= {"arithmetic": {}, "intrinsics": {}, "variants": {"plan": "run"}}
    else:
        early = case.failing.signature and case.failing.signature.compile_time
        probes |= {"passes": {}, "variants": {"plan": "import" if early else "run"}}
    # Reading an overflowed stack or a malformed module is delicate, so we can do without.
    native = probes | {"native": {"signals": case.kind != Kind.EXCEPTION}}
    delicate = [native | {"passes": {"verify": True}}, native]
    ways = [probes] if case.kind == Kind.WRONG_RESULT else [*delicate, probes]
    for subject, way in product(filter(None, (case.minimal(), case.original)), ways):
        if (found := case.failing_run(subject, way)) and not _died_in_our_check(way, found[1]):
            return found
    return None


def _died_in_our_check(probes: dict[str, Any], run: Attempt) -> bool:
    """A module that crashes a later pass can crash the check that it is well formed, too."""
    verifies = probes.get("passes", {}).get("verify")
    return bool(verifies) and any("well_formed" in f.function for f in run.observation.stack)


def _diagnose(
    case: FailingCase, subject: JudgedProgram, run: Attempt
) -> tuple[Findings, Diagnosis]:
    findings, origins = case.findings, read(Origins, run)
    results = vary(case, subject, run)
    failing, passing = ([r.origins for r in results if r.fails == side] for side in (True, False))
    is_relay = bool(re.search(r"\brelay\b", subject.program.source))
    spectrum = Spectrum.of([origins, *failing], passing)
    clues = Clues(case.version, origins, spectrum, is_relay, subject.is_minimal)
    if case.kind == Kind.WRONG_RESULT:
        rules = [] if origins.as_imported == "wrong" else [*_guilty_rules(case, subject, run)]
        culprit = findings.culprit or (None if rules else _culprit(case, subject, run))
        findings = findings.but(culprit=culprit)
        step = culprit.pass_name if culprit else None
        locations = places.best(rules) or _of_wrong_result(case, clues, run, step)
    else:
        step = (running_step(run) or "").partition(" ")[2][:100] or None
        found = [*_of_failure(case, clues, run, step)]
        if maker := _maker_of_bad_module(case, subject, run):
            findings, step = findings.but(culprit=maker), maker.pass_name
            found[:0] = clues.source(str(step), Known.MALFORMS)
        elif case.is_costly:  # A search would only wait for the limit again.
            findings = findings.but(culprit=findings.culprit or at_work(run, case.version))
        elif step and not findings.culprit:
            findings = findings.but(culprit=find_culprit(case.lab, findings))
        locations = places.best(found)
    return findings, Diagnosis(
        version=case.version,
        locations=locations,
        node=_node(case, subject, origins, locations),
        stack=_stack(run),
        conditions=conditions(results, findings),
        workarounds=workarounds(case, step, results),
    )


def _of_wrong_result(
    case: FailingCase, clues: Clues, run: Attempt, step: str | None
) -> tuple[Location, ...]:
    """`step` is the guilty pass, if there is one."""
    found = [*places.of_arithmetic(clues, read(Arithmetic, run))]
    if step in (None, "LegalizeOps"):  # which only calls the operators' rules
        found += places.of_wrong_result(clues)
    if step:
        found += clues.source(step, Known.DEFINES_GUILTY)
    found += places.of_kernel_builder(clues)
    # A script may call a code generator by its registered name, which no probe sees.
    generator = re.search(r"""["']target\.build\.(\w+)""", run.program.source)
    if not (found or step) and (run.observation.compiled or generator):
        intrinsics = read(Intrinsics, run).rules if clues.is_minimal else {}
        target = generator[1] if generator else kind_of(case.findings.target)
        found += places.of_generated_code(clues, target, intrinsics)
    elif not (found or step or run.observation.format):
        found += places.of_last_calls(clues)
    return places.best(found)


def _maker_of_bad_module(case: FailingCase, subject: JudgedProgram, run: Attempt) -> Culprit | None:
    """The pass that left a malformed module, unless the failure comes without that pass too."""
    if not (step := read(Malformed, run).since):
        return None
    if case.run(subject, {"passes": {"skip": [step]}}).judgement.outcome == Outcome.REPRODUCED:
        return None
    files = case.run(subject, {"passes": {"show": step}}).observation.files
    before, after = (
        files.get(name, b"")[:KEPT_MODULE].decode(errors="replace")
        for name in ("before.txt", "after.txt")
    )
    name = step.partition(" ")[2][:100]
    evidence = Known.MALFORMS(name=quoted(name))
    return Culprit(
        pass_name=name, version=case.version, evidence=evidence, before=before, after=after
    )


def _of_failure(
    case: FailingCase, clues: Clues, run: Attempt, step: str | None
) -> Iterator[Location]:
    error, native = judged_error(run), read(Native, run).files
    frames = places.own_frames(error.frames if error else run.observation.stack)
    if error and all(frame.file.startswith("python/") for frame in error.frames):
        native = ()  # that stack is of an earlier error, which TVM caught itself
    if case.kind == Kind.HANG:
        return places.of_hang(clues, frames, native, step)
    if not error and any(frame.function == COMPILED_CODE for frame in run.observation.stack):
        return places.of_kernel_crash(clues, native)
    # The backend of torch.compile is in that folder too, and goes on to compile.
    if any("/frontend/" in f.file and not f.file.endswith("/dynamo.py") for f in frames):
        found = places.of_import_error(clues, frames, error.type if error else "")
        return chain(found, table_of_shared_converter(case, clues.origins))
    return places.of_failure(clues, frames, native, step, error.message if error else "")


def _guilty_rules(case: FailingCase, subject: JudgedProgram, run: Attempt) -> Iterator[Location]:
    seen = read(Intrinsics, run)
    rules = {
        name: table for name, table in seen.rules.items() if table and name in seen.replaceable
    }
    if case.findings.target != "llvm" or case.rate.flaky or len(rules) > MOST_INTRINSICS:
        return
    for name, table in rules.items():
        outcome = case.run(subject, {"intrinsics": {"replace": name}}).judgement.outcome
        if outcome == Outcome.PASSED and (file := source_of(f"{table}.intrinsics", case.version)):
            yield Location(file=file, evidence=Known.INTRINSIC(name=quoted(name[:100])))


def _culprit(case: FailingCase, subject: JudgedProgram, run: Attempt) -> Culprit | None:
    """The search takes a run for each pass, so the minimal case is asked first.

    Only the reporter's own program may convict a pass.
    """
    origins, found = read(Origins, run), None
    search = partial(find_culprit, case.lab, right_as_imported=origins.as_imported == "right")
    if origins.mistyped or origins.as_imported == "wrong":
        evidence = Guilt.WRONG_AT_IMPORT if origins.mistyped else Guilt.WRONG_IN_NUMPY
        stage = importer(run.observation.format)
        return Culprit(stage=stage, version=case.version, evidence=evidence())
    if subject.is_minimal and run.observation.format and not subject.files:
        small = case.findings.but(program=subject.program, expectation=subject.expectation)
        found = search(small)
    return search(case.findings) if not found or found.pass_name else found


def _node(
    case: FailingCase, subject: JudgedProgram, origins: Origins, found: tuple[Location, ...]
) -> str:
    """The reporter's own program is asked, unless the minimal case has kept its nodes' names."""

    def is_first(work: Any) -> bool:
        return bool(work and found and places.at(work.place).function == found[0].function)

    operators = {work.operator for work in origins.conversions if is_first(work)}
    nodes = len(origins.conversions)
    if operators and subject.is_minimal:
        small = case.findings.minimized
        before, after = (small.graph_before, small.graph_after) if small else (None, None)
        converted = {work.node for work in origins.conversions}
        if before and after and after.names and converted.issuperset(after.names):
            nodes = before.size
        else:
            run = case.run(case.original, {"origins": _checks(case)})
            is_same = run.judgement.outcome == Outcome.REPRODUCED
            origins = read(Origins, run) if is_same else Origins()
            nodes = len(origins.conversions)
    blamed = map(origins.of_node, (origins.mistyped, origins.miscomputed, origins.failing))
    alike = [work for work in origins.conversions if work.operator in operators]
    named = [work for work in blamed if work in alike] or (alike if len(alike) == 1 else [])
    return named[0].node[:200] if named and named[0] and nodes > 1 else ""


def _stack(run: Attempt) -> tuple[Location, ...]:
    """The top native frames, each once, by name or else by file; and always the line of Python."""
    if not (frames := run.observation.stack):
        return ()
    native = read(Native, run)
    printed = [frame for frame in frames if not frame.file.startswith("python/")]
    named = [place for place in map(places.at, (printed or native.named)[::-1]) if place.function]
    files = [Location(file=file[:200]) for file in native.files]
    top = max(dict.fromkeys(named), dict.fromkeys(files), key=len)
    python = [frame for frame in places.own_frames(frames) if frame.file.endswith(".py")]
    return (*islice(top, MOST_FRAMES), *map(places.at, python[:1]))


def _qualified(case: FailingCase, found: tuple[Location, ...]) -> tuple[Location, ...]:
    """A crash's dump names a method without its class. The release's own source has that."""
    packages = case.lab.environments.ensure(case.version).site_packages

    def qualified(place: Location) -> Location:
        source = packages / place.file.removeprefix("python/")
        is_bare = place.function and "." not in place.function and place.file.endswith(".py")
        if not (is_bare and place.line and source.is_file()):
            return place
        scopes = scopes_at(source.read_text(errors="replace"), [place.line])
        return place.but(function=min(scopes, default=place.function))

    return tuple(map(qualified, found))
