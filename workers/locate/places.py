"""Ranks the places in TVM that the runs point to. It runs nothing itself."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from workers.locate.sources import source_of
from workers.locate.traces import Arithmetic, Line, Origins, Translation, Wrapper
from workers.model.diagnosis import MOST_LOCATIONS, Location
from workers.model.observation import Frame
from workers.reasons import Reason, quoted
from workers.reasons.locate import Known

FEW = 3
"""With more operators than this, being one of them is no evidence."""
THIN = 3
"""A converter that runs no more lines than this only hands the work on."""
_IN_TVM = re.compile(r"(python/tvm|src|include)(/[\w-]+)+\.(py|cc|h|cu)")
_PLUMBING = re.compile(r"/_?ffi|logging\.|diagnostic|/error\.|/runtime/(object|module)|/base\.py")
# What many callers share: it refuses what a caller gave it, or only hands the work on.
_HELPER = re.compile(
    r"\.h$|_module\.cc$|^src/(node|support|script)/|/(ir|op|arith|sym|script|driver)/"
    r"|(block_builder|vm_build|build|build_module|pipeline|_type_checker|expr|utils)\.py$"
    r"|/schedule/(concrete_|traced_)?schedule\.(cc|py)$"
)
_CALLS_KERNELS = re.compile(r"(_module|/vm|/graph_executor|/thread_pool)\.cc$")
_BUILDS_KERNELS = re.compile(r"/tirx?/build\.py$")
_NAMED_OPERATOR = re.compile(r"\b(?:relax|R)\.(?:\w+\.)?(\w+)")


@dataclass(frozen=True)
class Spectrum:
    """The lines that every failing variant ran, and at most half of the passing ones."""

    lines: Mapping[Line, int] = field(default_factory=dict)
    """Each with the number of passing variants that ran it."""
    failing: int = 0
    passing: int = 0

    @classmethod
    def of(cls, failing: list[Origins], passing: list[Origins]) -> "Spectrum":
        passing = [run for run in passing if run.lines]
        if not passing:
            return cls()
        always = set.intersection(*(run.lines_run() for run in failing))
        passes = Counter(line for run in passing for line in run.lines_run())
        rare = {line: passes[line] for line in always if 2 * passes[line] <= len(passing)}
        return cls(rare, len(failing), len(passing))

    def line_in(self, place: Frame, *, never_passing: bool = False) -> int | None:
        """The first of that function's lines that the fewest passing variants ran."""
        own = [
            (passes, line)
            for (file, name, line), passes in self.lines.items()
            if (file, name) == (place.file, place.function) and not (never_passing and passes)
        ]
        return min(own)[1] if own else None


@dataclass(frozen=True)
class Clues:
    version: str
    origins: Origins
    spectrum: Spectrum
    is_relay: bool = False
    is_minimal: bool = False

    def source(self, name: str, why: Known) -> Iterator[Location]:
        """Of a pass or a primitive."""
        evidence = why(name=quoted(name))
        yield from (at(p, evidence) for p in self.origins.passes if name in p.function.split("."))
        if file := source_of(name, self.version, relay=self.is_relay):
            yield Location(file=file, evidence=evidence)

    def narrowed(self, place: Frame, evidence: Reason) -> Location:
        return at(place.but(line=self.spectrum.line_in(place) or place.line), evidence)

    def unwrapped(self, function: Wrapper, evidence: Reason) -> Location:
        """The native code that does the function's work, if that is known."""
        # A name in lower case would be taken for the schedule primitive that has it.
        names = [function.function] * function.function[:1].isupper() + [function.native]
        files = (source_of(name, self.version, relay=self.is_relay) for name in names)
        if file := next(filter(None, files), None):
            return Location(file=file, evidence=evidence)
        return self.narrowed(function, evidence)

    def converter(self, work: Translation, evidence: Reason) -> Iterator[Location]:
        """With the function that does its work, as the base class does for many operators."""
        yield self.narrowed(work.place, evidence)
        sizes = {(place.file, place.function): len(lines) for place, lines in self.origins.lines}

        def size(place: Frame) -> int:
            return sizes.get((place.file, place.function), 0)

        helper = max(work.helpers.values(), key=size, default=None)
        if helper and size(work.place) <= THIN < size(helper):
            yield self.narrowed(helper, Known.DELEGATE(operator=quoted(work.operator)))

    def converters(self) -> list[Translation]:
        """One for each operator, the last first; none if they are too many to mean anything."""
        real = (work for work in self.origins.conversions[::-1] if work.operator != "Constant")
        distinct = list({work.place.function: work for work in real}.values())
        emitting = [work for work in distinct if work.emits or work.compute]
        return next((works for works in (distinct, emitting) if len(works) <= FEW), [])

    def of_converters(self) -> Iterator[Location]:
        works = self.converters()
        for work in sorted(works, key=lambda work: not self.spectrum.line_in(work.place)):
            yield from self.converter(work, Known.CONVERTS(operator=quoted(work.operator)))

    def of_mistyped(self) -> Iterator[Location]:
        if work := self.origins.of_node(self.origins.mistyped):
            facts = {"operator": quoted(work.operator), "detail": quoted(self.origins.detail)}
            why = Known.MISTYPES_MINIMAL if self.is_minimal else Known.MISTYPES
            yield from self.converter(work, why(**facts))

    def of_rules(
        self, rules: Sequence[Translation], why: Known = Known.LOWERS
    ) -> Iterator[Location]:
        for rule in rules if len(rules) < FEW else ():
            lowers = why(operator=quoted(rule.operator))
            own = [] if rule.place.file.endswith("/common.py") else [rule.place]
            yield from (self.narrowed(place, lowers) for place in own)
            if rule.compute:
                yield self.unwrapped(rule.compute, lowers)

    def of_spectrum(self, among: str) -> Iterator[Location]:
        spectrum = self.spectrum
        evidence = Known.ONLY_WHEN_FAILING(failing=spectrum.failing, passing=spectrum.passing)
        for place, _ in self.origins.lines:
            if re.search(among, place.file) and spectrum.line_in(place, never_passing=True):
                yield self.narrowed(place, evidence)


def at(frame: Frame, evidence: str = "") -> Location:
    function = frame.function.replace(".<locals>", "").partition(".<")[0][:200]
    named = function if re.fullmatch(r"[\w.:~]+", function) else None
    return Location(file=frame.file, function=named, line=frame.line or None, evidence=evidence)


def best(candidates: Iterable[Location]) -> tuple[Location, ...]:
    """Each function once, and a file alone only if nothing in it is named already."""
    kept: list[Location] = []
    for place in candidates:
        same_file = [other.function for other in kept if other.file == place.file]
        is_new = not same_file or (place.function and place.function not in same_file)
        if is_new and None not in same_file and _IN_TVM.fullmatch(place.file):
            kept.append(place)
    return tuple(kept[:MOST_LOCATIONS])


def own_frames(frames: Iterable[Frame]) -> list[Frame]:
    """Innermost first, without those that every failure passes through."""
    inner_first = list(frames)[::-1]
    return [f for f in inner_first if _IN_TVM.fullmatch(f.file) and not _PLUMBING.search(f.file)]


def of_import_error(clues: Clues, frames: list[Frame], error_type: str) -> Iterator[Location]:
    origins = clues.origins
    inner = next(frame for frame in frames if "/frontend/" in frame.file)
    yield from clues.of_mistyped()
    if not (work := origins.of_node(origins.failing)):
        yield at(inner, Known.ON_STACK())
        yield from clues.of_converters()
        return
    yield at(work.place, Known.CONVERTS_FAILING(operator=quoted(work.operator)))
    in_helper = any(at(frame).function == at(work.place).function for frame in frames)
    if in_helper and at(inner).function != at(work.place).function:
        if error_type == "KeyError" and origins.walker:
            yield at(origins.walker, Known.WALKS())
        yield at(inner, Known.RAISES())
    yield from (at(frame, Known.RAISES()) for frame in frames[:1] if "/topi/" in frame.file)
    if not origins.mistyped:
        yield from clues.of_converters()


def of_failure(
    clues: Clues, frames: list[Frame], native: tuple[str, ...], step: str | None, message: str
) -> Iterator[Location]:
    """An error or a crash outside the importer."""
    if lowering := [frame for frame in frames if re.search("/legalize_ops/|/topi/", frame.file)]:
        own = [frame for frame in lowering if not re.search(r"/(common|utils)\.py", frame.file)]
        ends = own[:1] + [frame for frame in own if "/legalize_ops/" in frame.file][:1]
        yield from (at(frame, Known.LOWERS_FAILING()) for frame in ends)
        step = None if ends and step == "LegalizeOps" else step
    yield from _naming(clues, set(_NAMED_OPERATOR.findall(message[:1000])))
    compiled = [frame for frame in frames if not frame.file.endswith(".py")]
    compiled += [Frame(file=file, function="") for file in native]
    python = [frame for frame in frames if frame.file.endswith(".py")]
    # Python that native code called back is further in than that code.
    ordered = python + compiled if frames[:1] == python[:1] and not native else compiled + python
    responsible = [frame for frame in ordered if not _HELPER.search(frame.file)]
    for frame in responsible[:1]:
        if not step or frame in (*compiled, *frames[:1]):  # else it merely started the pass
            yield at(frame, Known.ON_STACK())
    # A primitive that refuses its arguments has them from a rule.
    scheduling = (frame for frame in python if "/dlight/" in frame.file)
    yield from (at(frame, Known.SCHEDULES()) for frame in [*scheduling][:1])
    if step:
        yield from clues.source(step, Known.DEFINES_RUNNING)
    yield from clues.of_mistyped()
    yield from clues.of_converters()
    if not lowering and any(_BUILDS_KERNELS.search(frame.file) for frame in python):
        yield from clues.of_rules(clues.origins.rules)
    thrower = (frame for frame in ordered if not frame.file.endswith(".h"))
    yield from (at(frame, Known.RAISES()) for frame in [*thrower][:1])


def of_kernel_crash(clues: Clues, native: tuple[str, ...]) -> Iterator[Location]:
    """Generated code has no file of TVM's, and the virtual machine has only called it."""
    own = takewhile(lambda file: not _CALLS_KERNELS.search(file), native)
    yield from (Location(file=file, evidence=Known.RAISES()) for file in [*own][:1])
    yield from clues.of_mistyped()
    yield from clues.of_rules(clues.origins.rules)
    yield from clues.of_converters()


def _naming(clues: Clues, operators: set[str]) -> Iterator[Location]:
    """The converter that emitted an operator which the error names, and the rule that lowers it."""
    for rule in clues.origins.rules:
        if rule.declines and rule.operator.rpartition(".")[2] in operators:
            yield at(rule.place, Known.DECLINES(operator=quoted(rule.operator)))
    emitted = [(work, name) for work in clues.origins.conversions for name in work.emits]
    emitters = {work.place.function: (work, name) for work, name in emitted if name in operators}
    for work, name in emitters.values() if len(emitters) < FEW else ():
        yield at(work.place.but(line=work.emits[name]), Known.EMITS(emitted=quoted(name)))
    for rule in clues.origins.rules if len(operators) == 1 else ():
        if rule.operator.rpartition(".")[2] in operators:
            yield at(rule.place, Known.LOWERS_NAMED(operator=quoted(rule.operator)))


def of_hang(
    clues: Clues, frames: list[Frame], native: tuple[str, ...], step: str | None
) -> Iterator[Location]:
    """The innermost frame is wherever the signal found it, so the bulk of the stack counts."""
    files = Counter(native or (frame.file for frame in frames if frame.file.endswith(".cc")))
    for file, count in files.most_common(1):
        if count >= FEW:
            yield Location(file=file, evidence=Known.MOST_OF_STACK())
    if step:
        yield from clues.source(step, Known.DEFINES_RUNNING)
    python = [frame for frame in frames if frame.file.endswith(".py")]
    yield from (at(frame, Known.CALLS_NATIVE()) for frame in python[:1])


def of_wrong_result(clues: Clues) -> Iterator[Location]:
    """Where no pass is guilty: the first node that is wrong, then what lowers its operators."""
    origins = clues.origins
    if origins.of_node(origins.mistyped):
        yield from clues.of_mistyped()
        yield from clues.of_spectrum("/frontend/")
        return
    rules = list(origins.rules)
    work = origins.of_node(origins.miscomputed)
    if not work and origins.imports > 1:  # the wrong one may not be the last
        return
    converters = clues.of_converters()
    if work and len(origins.conversions) > 1:
        converters = clues.converter(work, Known.MISCOMPUTES(operator=quoted(work.operator)))
        rules = [rule for rule in rules if rule.operator.rpartition(".")[2] in work.emits]
    importing = [*converters, *clues.of_spectrum("/frontend/")]
    wrong = [rule for rule in origins.rules if rule.operator == origins.mislowered]
    lowering = [*clues.of_rules(wrong, Known.MISLOWERS)]
    lowering += [*clues.of_spectrum("/legalize_ops/|/topi/"), *clues.of_rules(wrong or rules)]
    if origins.as_imported == "right":  # the fix may still be to emit another operator
        yield from [*best(lowering)[: MOST_LOCATIONS - 1], *importing]
    else:
        yield from importing if origins.as_imported else importing + lowering


def of_arithmetic(clues: Clues, refuted: Arithmetic) -> Iterator[Location]:
    if file := source_of(f"Analyzer.{refuted.analysis}", clues.version):
        facts = {name: quoted(text) for name, text in refuted.model_dump().items()}
        yield Location(file=file, evidence=Known.MISANALYSES(**facts))


def of_generated_code(clues: Clues, target: str, intrinsics: dict[str, str]) -> Iterator[Location]:
    """For a kernel in which no analysis, pass or schedule was found to be at fault."""
    for name, table in intrinsics.items() if len(intrinsics) < FEW else ():
        if file := source_of(
            f"{table}.intrinsics" if table else f"{target}.codegen", clues.version
        ):
            yield Location(file=file, evidence=Known.LOWERS_INTRINSIC(name=quoted(name[:100])))
    # Everything that runs goes through LLVM, so that alone points nowhere.
    if target != "llvm" and (file := source_of(f"{target}.codegen", clues.version)):
        yield Location(file=file, evidence=Known.GENERATES(target=quoted(target)))


def of_kernel_builder(clues: Clues) -> Iterator[Location]:
    """For a kernel that a pass had TOPI build, with no operator's rule in between."""
    ran = [(len(lines), place) for place, lines in clues.origins.lines if "/topi/" in place.file]
    if ran and clues.origins.passes and not clues.origins.rules:
        yield clues.narrowed(max(ran, key=lambda pair: pair[0])[1], Known.BUILDS())


def of_last_calls(clues: Clues) -> Iterator[Location]:
    """For a script that checks what a function returns. Passes come first, then the last calls."""
    calls = sorted(clues.origins.called, key=lambda call: "/transform/" in call.file)[::-1]
    for call in calls if len(calls) <= FEW or clues.is_minimal else ():
        yield clues.unwrapped(call, Known.CALLED(name=quoted(call.function[:100])))
