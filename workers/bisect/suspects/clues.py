"""What is known about a failure, as things to look for in commits."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from workers.bisect.suspects.terms import names_in, phrases_in, word, words_of
from workers.model.diagnosis import Location
from workers.model.observation import Frame, Observation
from workers.reasons.bisect import ClueSource

MAX_TEXT = 50_000
# Commit messages are terse, so these are rare in them and would pass for strong clues.
_FILLER = """
    bug issue error fail failed failure wrong incorrect unexpected problem result output model
    check expect expects got given cannot can not does did has have had was were are been the
    this that these those its with without when while where which what why how from into for and
    but although however after before since because only never always still longer any some all
    else than then there here very just also must should would could will about over inside
"""
_FILLER_WORDS = {word(each) for each in _FILLER.split()}
_API = re.compile(r"""(?:(?<=\w\.)|(?<=\)\.)|["'])([A-Za-z]\w+)|\b([A-Za-z]\w+)(?=\(|=[^=])""")
_OPERATORS = {
    r"[\w)\]] ?% ?[\w(]": ("%", "floormod mod modulo modular"),
    r"[\w)\]] ?// ?[\w(]": ("//", "floordiv"),
    r"[\w)\]] ?(?:<<|>>) ?[\w(]": ("a shift", "shift"),
}


@dataclass(frozen=True)
class Clue:
    key: str
    """A word, or a place that starts with `file:`, `function:` or `scope:`."""
    weight: float
    source: ClueSource
    shown: str


@dataclass(frozen=True)
class FailureFacts:
    title: str = ""
    program: str = ""
    error: str = ""
    trace: tuple[Frame, ...] = ()
    """Innermost last."""
    guilty_pass: str | None = None
    pass_files: tuple[str, ...] = ()
    """The source files that register the guilty pass."""
    executed: frozenset[str] = frozenset()
    """`path:Class.method`, on either side of the boundary."""
    locations: tuple[Location, ...] = ()
    """Where the bug was found to be, likeliest first."""
    operators: tuple[str, ...] = ()
    """Of the minimal model, which needs each of them to fail."""
    issue: int | None = None
    """The report's number, if it is an issue of TVM's own repository."""

    @property
    def executed_files(self) -> set[str]:
        return {function.partition(":")[0] for function in self.executed}


def failure_in(observation: Observation) -> tuple[str, tuple[Frame, ...]]:
    """The text and the frames of TVM's error, or else where a crash or a timeout found it."""
    errors = [raised for raised in observation.raised if raised.in_tvm]
    if errors and not observation.stack:
        return errors[-1].message, errors[-1].frames
    return "", observation.stack


def file_key(path: str) -> str:
    """Folders are renamed between releases far more often than files."""
    return f"file:{PurePosixPath(path).name}"


def scope_keys(function: str) -> tuple[str, str]:
    """The function and what holds it: a fix often adds a method to the class that ran."""
    return f"function:{function}", f"scope:{function.split('.py:')[0]}:{_outermost(function)}"


def _outermost(function: str) -> str:
    return function.partition(":")[2].partition(".")[0]


def clues_from(evidence: FailureFacts) -> list[Clue]:
    return [
        *_from_trace(evidence.trace),
        *_from_pass(evidence),
        *_from_locations(evidence),
        *_shared((Clue(word(op), 1, ClueSource.MODEL, op) for op in evidence.operators), 6),
        *_from_prose(evidence.error[:500], 3, ClueSource.ERROR),
        *_from_prose(evidence.title[:300], 3, ClueSource.TITLE),
        *_from_program(evidence.program[:MAX_TEXT]),
        *_from_execution(evidence.executed),
    ]


def _shared(clues: Iterable[Clue], total: float) -> list[Clue]:
    """Scale one source's clues, so that a long text does not outvote a short one."""
    unique = {clue.key: clue for clue in sorted(clues, key=lambda clue: clue.weight)}
    scale = total / math.sqrt(max(len(unique), 4))
    return [Clue(c.key, c.weight * scale, c.source, c.shown) for c in unique.values()]


def _words(name: str, weight: float, source: ClueSource) -> Iterator[Clue]:
    for each in sorted(words_of(name)):
        yield Clue(each, weight if each == word(name) else weight / 3, source, name)


def _from_prose(text: str, total: float, source: ClueSource) -> list[Clue]:
    names = [name for name in names_in(text) if word(name) not in _FILLER_WORDS]
    singles = (clue for name in names for clue in _words(name, 1, source))
    pairs = [
        Clue(key, 1, source, shown)
        for key, shown in phrases_in(text).items()
        if not _FILLER_WORDS & set(map(word, shown.split()))
    ]
    return _shared([*singles, *pairs], total * math.sqrt(2))


def _from_trace(trace: tuple[Frame, ...]) -> list[Clue]:
    clues: list[Clue] = []
    for depth, frame in enumerate(reversed(trace)):
        weight = 1 / (1 + depth / 3)
        for name in names_in(frame.function):
            clues += _words(name, weight, ClueSource.TRACE)
        if frame.file:
            name = PurePosixPath(frame.file).name
            clues.append(Clue(file_key(name), weight, ClueSource.TRACE, name))
    return _shared(clues, 4)


def _from_pass(evidence: FailureFacts) -> Iterator[Clue]:
    """A pass whose error arises in code that it calls may be no more than the messenger."""
    innermost = [file_key(frame.file) for frame in evidence.trace if frame.file][-1:]
    elsewhere = innermost and innermost[0] not in map(file_key, evidence.pass_files)
    share = 0.5 if elsewhere else 1
    for name in names_in(evidence.guilty_pass or "")[-1:]:
        yield from _words(name, 1.5 * share, ClueSource.PASS)
    for path in evidence.pass_files:
        yield Clue(file_key(path), 2.5 * share, ClueSource.PASS, PurePosixPath(path).name)


def _from_locations(evidence: FailureFacts) -> Iterator[Clue]:
    """A Python file is large, so its function counts. A native file must not count twice."""
    counted = set(map(file_key, (*evidence.pass_files, *(frame.file for frame in evidence.trace))))
    for place, location in enumerate(evidence.locations, 1):
        if location.function and location.file.endswith(".py"):
            _, holder = scope_keys(f"{location.file}:{location.function}")
            yield Clue(holder, 2.5 / place, ClueSource.LOCATION, location.function)
        elif (key := file_key(location.file)) not in counted:
            yield Clue(key, 2.5 / place, ClueSource.LOCATION, PurePosixPath(location.file).name)


def _from_program(source: str) -> list[Clue]:
    """The API names, operators and dtypes; not the names that the reporter made up."""
    names = {attribute or call for attribute, call in _API.findall(source)}
    clues = [clue for name in sorted(names) for clue in _words(name, 1, ClueSource.SCRIPT)]
    for pattern, (shown, spellings) in _OPERATORS.items():
        if re.search(pattern, source):
            clues += [Clue(word(name), 1, ClueSource.SCRIPT, shown) for name in spellings.split()]
    return _shared(clues, 4)


def _from_execution(executed: frozenset[str]) -> Iterator[Clue]:
    names = []
    for function in sorted(executed):
        exact, holder = scope_keys(function)
        yield Clue(exact, 1, ClueSource.RUN, function.partition(":")[2])
        yield Clue(holder, 0.7, ClueSource.RUN, name := _outermost(function))
        names.append(Clue(word(name), 1, ClueSource.RUN, name))
    yield from _shared(names, 3)
