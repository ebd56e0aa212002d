"""Turns the best candidate into files, and falls back on an earlier one if a cold run objects."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from repro_templates.formats import FORMATS
from repro_templates.formats.protocol import INPUTS_FILE
from workers.judge import strict
from workers.minimize.bug import MOST_REPEATS
from workers.minimize.candidate import Candidate
from workers.minimize.graph.model import Model
from workers.minimize.problem import Problem, Shown
from workers.minimize.publish import writing
from workers.minimize.publish.confirming import SCRIPT, Confirmer
from workers.minimize.recording import recordings
from workers.model.case import Kind

LARGEST_INLINED_FILE = 2048
ROUNDS = 10
_FILL_MEMORY = "import ctypes; ctypes.CDLL(None).mallopt(-6, 190)"
"""glibc's M_PERTURB: all that malloc returns is filled with one byte."""
_PUBLISHED_NAMES = {INPUTS_FILE: "inputs.npz"} | {
    one.files[0]: f"model{one.suffix}"
    for one in FORMATS.values()
    if one.files[0].endswith(one.suffix)
}


@dataclass(frozen=True)
class Publication:
    shown: Shown
    script: str
    test_body: str
    """The same as the script, in the form that reads best as a test."""
    files: dict[str, bytes]
    model: Model | None
    is_repeated: bool
    outcome_varies: bool = False


def model_file(model: Model) -> tuple[str, bytes]:
    """Its published name and its content. Both are empty for a model that exists only as code."""
    name = FORMATS[model.outline.format].files[0]
    return (
        (_PUBLISHED_NAMES[name], model.files.get(name, b""))
        if name in _PUBLISHED_NAMES
        else ("", b"")
    )


def publications(problem: Problem, *, has_model: bool) -> Iterator[Publication]:
    """The best candidate, and then earlier ones, for as long as cold runs object."""
    history = [shown for shown in problem.history if not shown.candidate.is_kept]
    # A fork can differ from a new interpreter: it has more imported, and another heap.
    positions = dict.fromkeys((len(history) - 1, len(history) * 2 // 3, len(history) // 3, 0))
    return (_written(problem, history[position], has_model) for position in positions if history)


def is_confirmed(problem: Problem, pool: ThreadPoolExecutor, found: Publication) -> bool:
    problem.lab.progress("Confirming the reproduction with cold runs")
    confirmer = Confirmer(problem, found.shown, found.files | {"repro.py": found.script.encode()})
    return all([*pool.map(lambda check: check(SCRIPT), (confirmer.fails, confirmer.passes))])


def _written(problem: Problem, shown: Shown, has_model: bool) -> Publication:
    bug = problem.bug
    outcome_varies, values_vary = _unsteadiness(problem, shown)
    is_repeated = outcome_varies or values_vary

    def standalone(source: str) -> tuple[str, dict[str, bytes]]:
        source, files = _with_its_data(problem, replace(shown.candidate, source=source))
        if bug.kind != Kind.HANG and bug.repeats == 1 and shown.observation.compiled:
            source = writing.seeded(source)
        return writing.repeated(source, ROUNDS) if is_repeated else source, files

    source, files = standalone(shown.candidate.source)
    body, more_files = standalone(shown.candidate.spelled_out or shown.candidate.source)
    files |= more_files
    ending = strict.ending_error(shown.observation)
    if bug.watchdog_seconds:
        source = writing.with_watchdog(source, bug.watchdog_seconds)
    elif ending and ending.type == "DiagnosticError":
        source = writing.with_message(source)
    model = shown.candidate.model or shown.candidate.built
    model = model or (_model_of(problem, shown) if has_model else None)
    script = writing.script(source)
    return Publication(shown, script, body, files, model, is_repeated, outcome_varies)


def _unsteadiness(problem: Problem, shown: Shown) -> tuple[bool, bool]:
    """Whether the outcome varies, and whether the values do, as with uninitialized memory."""
    bug = problem.bug
    if bug.repeats > 1 or bug.kind != Kind.WRONG_RESULT:
        return 1 < bug.repeats <= MOST_REPEATS, False
    filled = writing.with_setup(shown.candidate.source, "", _FILL_MEMORY)
    again = problem.show(replace(shown.candidate, source=filled))
    before = strict.particulars(shown.observation, shown.signature)
    after = strict.particulars(again.observation, again.signature) if again else before
    return not again, after != before


def _with_its_data(problem: Problem, candidate: Candidate) -> tuple[str, dict[str, bytes]]:
    """The script with its small files written into it, and the files that are left."""
    source, files = candidate.source, {}
    for name, content in candidate.model.files.items() if candidate.model else ():
        if name in source and name in _PUBLISHED_NAMES:
            source = source.replace(name, _PUBLISHED_NAMES[name])
            files[_PUBLISHED_NAMES[name]] = content
    if not candidate.lifted:
        files |= dict(_case_files(problem, candidate.source))
    small = {
        name: content
        for name, content in files.items()
        if len(content) <= LARGEST_INLINED_FILE and re.fullmatch(r"[^/]+(?<!\.py)", name)
    }
    rest = {name: content for name, content in files.items() if name not in small}
    return writing.with_files(source, small), rest


def _case_files(problem: Problem, source: str) -> Iterator[tuple[str, bytes]]:
    """Those that the script names, with a model's external data and what its helpers name."""
    waiting, texts = list(problem.lab.case.files), [source]
    for text in texts:
        for file in list(waiting):
            base = file.name.rpartition("/")[2]
            stem = re.escape(base.partition(".")[0])
            pattern = (
                rf"(import|from) +[\w.]*\b{stem}\b"
                if base.endswith(".py")
                else rf"[/'\"]{stem}[.'\"]"
            )
            if base in text or re.search(pattern, text):
                waiting.remove(file)
                content = problem.lab.blobs.path(file.blob).read_bytes()
                texts += [content.decode(errors="replace")] if base.endswith(".py") else []
                yield file.name, content


def _model_of(problem: Problem, shown: Shown) -> Model | None:
    """The very model that the script builds."""
    is_fatal = problem.bug.kind in (Kind.CRASH, Kind.HANG)
    trial = problem.trial(shown.candidate.source, probes={"lift": {"eager": is_fatal}})
    observation = problem.runner.observe(problem.bug.failing, trial)
    models = (Model.received(observation.files, one.name) for one in recordings(observation))
    return next(filter(None, models), None)
