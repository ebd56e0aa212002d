"""Looks for many different valid calls of one operator, and for the plainest one that fails."""

import linecache
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from repro_templates.generator.calls import EXPORTED, Call, traits, weight
from repro_templates.generator.checking import (
    CRASH,
    FAILED,
    PASSED,
    UNDECIDED,
    Outcome,
    check,
    is_valid,
)
from repro_templates.generator.frontend import frontend_named
from repro_templates.generator.isolation import Died, isolated
from repro_templates.generator.mutations import (
    RESPECTS,
    as_operator,
    is_small,
    mutations,
    simplifications,
)
from repro_templates.generator.sampling import features, most_varied
from repro_templates.generator.tracing import trace

_ROUNDS = 6
_PROPOSALS, _CHECKED = 8, 4
"""For each call that is wanted. Most mutations are invalid, and asking the reference is slow."""


@dataclass
class _Parent:
    call: Call
    appeal: float
    """How often it is chosen, against the others."""


class GuidedSearch:
    """Mutates the calls that took a new path through TVM, or that reached a changed line.

    It depends on the seed and on TVM's code, and not on time.
    """

    def __init__(self, frontend: str, changed: Mapping[str, Collection[int]], seed: str) -> None:
        self._frontend, self._changed, self._rng = frontend_named(frontend), changed, Random(seed)
        self._parents: list[_Parent] = []
        self._tried: set[str] = set()
        self._seen: Counter[object] = Counter()
        """How many calls took each step, or had each trait."""
        self._asked: Counter[object] = Counter()
        """How many had each trait of those that the reference was asked about."""
        self._named = _words_in(changed)

    def run(
        self, operator: str, count: int, known: Iterable[Call] = ()
    ) -> Iterator[tuple[Call, dict[str, Any]]]:
        """Up to `count` valid calls, each with its trace. `known` are further seeds."""
        share = max(1, count // _ROUNDS)
        own = [call for call in known if call.operator == operator]
        for seeds in (own, self._frontend.seeds(operator, self._rng)):
            usable = valid(self._new(filter(is_small, seeds)))
            yield from self._traced(varied(usable, min(2 * share, 30)))
        for _ in range(3 * _ROUNDS):
            if not self._parents or (wanted := min(share, count - len(self._parents))) <= 0:
                return
            proposals = self._new(self._proposal() for _ in range(_PROPOSALS * wanted))
            usable = valid(_most_novel(proposals, _CHECKED * wanted, self._asked))
            yield from self._traced(_most_novel(usable, wanted, self._seen.copy()))

    def _new(self, calls: Iterable[Call]) -> list[Call]:
        fresh = {text: call for call in calls if (text := call.dumps()) not in self._tried}
        self._tried |= fresh.keys()
        return list(fresh.values())

    def _proposal(self) -> Call:
        """Some faults need several arguments to be unusual at once."""
        (parent,) = self._rng.choices(self._parents, [each.appeal for each in self._parents])
        call, only_arguments = parent.call, self._rng.random() < 0.4
        for _ in range(self._rng.choice((1, 1, 1, 2, 2, 3))):
            forms = (each for each in self._frontend.forms(call) if each.form != EXPORTED)
            ways = mutations(call, self._frontend.parameters(call), forms)
            turns = [
                (0.05 if only_arguments else 1) if what in RESPECTS else 1 + (what in self._named)
                for what in ways
            ]
            (way,) = self._rng.choices(list(ways.values()), turns)
            call = self._rng.choice([*filter(is_small, way)] or [call])
        return call

    def _traced(self, calls: list[Call]) -> Iterator[tuple[Call, dict[str, Any]]]:
        for call, seen in zip(calls, traces(calls, self._changed), strict=True):
            if seen is None:
                continue
            steps, own = seen["steps"], traits(call)
            reaches = any({*seen["lines"][f]} & {*lines} for f, lines in self._changed.items())
            appeal = 1.0 + 6 * any(not self._seen[step] for step in steps)
            appeal += 3 * any(not self._seen[trait] for trait in own)
            # What fails to import, or is odd in many ways, has children that show little.
            appeal *= (4 if reaches else 1) * (0.1 if ":" in seen["result"] else 1)
            self._parents.append(_Parent(call, appeal * 0.85 ** len(own)))
            self._seen.update([*steps, *features(own)])
            yield call, seen


def _words_in(changed: Mapping[str, Collection[int]]) -> set[str]:
    """An argument that a changed line names is varied more often."""
    packages = Path(str(import_module("tvm").__file__)).parents[1]
    lines = (linecache.getline(str(packages / f), n) for f, each in changed.items() for n in each)
    return set(re.findall(r"\w+", "".join(lines)))


def _most_novel(calls: list[Call], most: int, seen: Counter[object]) -> list[Call]:
    """Half for the rarest traits, and the others as they come."""
    rare = most_varied(calls, lambda call: features(traits(call)), most // 2, seen)
    chosen = set(map(id, rare))
    return [*rare, *(call for call in calls if id(call) not in chosen)][:most]


def valid(calls: Sequence[Call]) -> list[Call]:
    answers = zip(calls, isolated(is_valid, calls, seconds=1), strict=True)
    return [call for call, answer in answers if answer is True]


def varied(calls: Iterable[Call], most: int) -> list[Call]:
    """The plainest calls that together have the most traits and ranks."""
    chosen, seen = list[tuple[bool, int, Call]](), set[object]()
    for call in sorted(calls, key=weight):
        own = {*traits(call), call.operator, tuple(len(t.shape) for t in call.data.values())}
        chosen.append((not own - seen, len(chosen), call))
        seen |= own
    return [call for _, _, call in sorted(chosen)[:most]]


def traces(calls: Sequence[Call], files: Collection[str]) -> Iterator[dict[str, Any] | None]:
    """None for a call that did not get as far as TVM."""
    for seen in isolated(partial(trace, files=files), calls):
        if isinstance(seen, Died) and seen.signal:
            yield {"result": f"{seen.signal}:", "steps": [], "lines": {file: [] for file in files}}
        else:
            yield None if isinstance(seen, Died) else seen


def outcomes(calls: Sequence[Call], run: Callable[[Call], Outcome] = check) -> Iterator[Outcome]:
    for outcome in isolated(run, calls):
        if isinstance(outcome, Died) and outcome.signal:
            yield {"status": FAILED, "kind": CRASH, "detail": outcome.signal, "witnesses": 1}
        else:
            yield {"status": UNDECIDED} if isinstance(outcome, Died) else outcome


def relatives(call: Call, operators: Iterable[str], rng: Random) -> list[Call]:
    """The same call of each of those operators, and valid calls that differ in one respect."""
    frontend, found = frontend_named(call.frontend), []
    for operator in operators:
        with suppress(Exception):  # It has no schema in this form.
            found.append(as_operator(call, operator, frontend.parameters))
    ways = mutations(call, frontend.parameters(call), frontend.forms(call))
    for way in ways.values():
        choices = [*filter(is_small, way)]
        found += rng.sample(choices, min(len(choices), 12))
    return valid(list({each.dumps(): each for each in found if each != call}.values()))


def shrink(call: Call, most_runs: int) -> Iterator[tuple[Call, Outcome, set[str]]]:
    """The call, and ever plainer ones that fail alike, each with the traits that it is known to
    need: without one of those it passed.
    """
    frontend, (failure,) = frontend_named(call.frontend), outcomes([call])
    tried, needed = {call.dumps()}, set[str]()
    while failure["status"] == FAILED:
        own = traits(call)
        candidates = simplifications(call, frontend.parameters(call), frontend.forms(call))
        plainer = {
            text: each
            for each in candidates
            if weight(each) < weight(call) and (text := each.dumps()) not in tried
            if traits(each) <= own and not (own - traits(each)) & needed
        }
        batch = _one_for_each_loss(valid(list(plainer.values())), own)[: most_runs - len(tried) + 1]
        found = None
        for candidate, outcome in zip(batch, outcomes(batch), strict=True):
            tried.add(candidate.dumps())
            if _fail_alike(outcome, failure):
                found = candidate, outcome
                break
            lost = own - traits(candidate)
            if outcome["status"] == PASSED and _is_one_thing(lost):
                needed |= lost
        yield call, failure, needed & own
        if not found:
            return
        call, failure = found


def _is_one_thing(lost: set[str]) -> bool:
    """True if the traits are all of one argument, or all say that the data is constant."""
    subjects = {"constant" if "constant" in t else re.split("[= ]", t)[0] for t in lost}
    return len(subjects) == 1


def _one_for_each_loss(calls: list[Call], own: set[str]) -> list[Call]:
    """Many values of an argument lose the same trait. Trying two of them is enough."""
    counts: Counter[frozenset[str]] = Counter()
    kept = []
    for call in calls:
        counts[lost := frozenset(own - traits(call))] += 1
        kept += [call] if counts[lost] <= (2 if lost else 4) else []
    return kept


def _fail_alike(one: Outcome, other: Outcome) -> bool:
    def identity(outcome: Outcome) -> tuple[object, ...]:
        raised = outcome.get("raised", {})
        return outcome.get("kind"), raised.get("type"), raised.get("frames", [])[-2:]

    is_as_sure = one.get("witnesses", 0) >= other["witnesses"]
    return one["status"] == FAILED and identity(one) == identity(other) and is_as_sure
