"""Scripts that could become the test, each tried in warm runs."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from repro_templates.formats import FORMATS
from repro_templates.formats.protocol import INPUTS_FILE
from workers.judge import strict
from workers.minimize.candidate import Candidate, RegressionMaterial
from workers.minimize.drivers import model_driver, tolerances
from workers.minimize.graph import edits
from workers.minimize.graph.embedding import embedded
from workers.minimize.graph.model import Model, Outline
from workers.minimize.problem import Problem, Shown
from workers.minimize.publish import writing
from workers.minimize.publish.reproduction import ROUNDS, Publication
from workers.minimize.script.modules import cleaned
from workers.model.case import Kind, Program
from workers.model.trial import Build
from workers.porting import for_releases, port


@dataclass(frozen=True)
class Draft:
    shown: Shown
    """Its run on the failing release."""
    source: str
    """As it is written for the failing release."""
    portable: str
    """The text to port to a newer release."""
    compares: bool = False
    """True if we gave it a comparison with a reference."""
    notices_spoiled: bool = False
    helper_test: str | None = None
    """The same test, written for a helper in TVM's test file."""

    def ported(self, version: str) -> str:
        return port(Program(source=self.portable), version).source


def drafts(problem: Problem, found: Publication, working: Build | None) -> Iterator[Draft]:
    """The best first. `working` is a release that computes the right result, if one is known."""
    material = found.shown.candidate.material
    if material and not problem.bug.refusing and (draft := _of_model(problem, material, working)):
        if found.is_repeated:
            source, portable = (writing.repeated(s, ROUNDS) for s in (draft.source, draft.portable))
            draft = replace(draft, source=source, portable=portable, helper_test=None)
        yield draft
    compares = strict.wrong_values(found.shown.observation)
    notices = bool(working and compares and _notices(problem, working, found.shown.candidate))
    yield Draft(found.shown, found.test_body, found.test_body, notices_spoiled=notices)


def _of_model(
    problem: Problem, material: RegressionMaterial, working: Build | None
) -> Draft | None:
    """A draft that compares the model's results with its reference, whatever the bug was."""
    real, simplified = material.models
    ways = [(real, edit) for edit in edits.for_a_test(real.outline, telling=True)]
    ways.append((simplified, [*edits.for_a_test(simplified.outline, telling=False)][-1]))
    # A kept model is gone from its server once a later edit has been tried.
    for model, edit in (way for way in ways if not way[0].outline.kept):
        seen = problem.run(Candidate("", model, edit, lifted=True), reference=False)
        tidied = Model.received(seen.files, "step")
        if tidied and (draft := _comparing(problem, material, tidied, working)):
            return draft
    return None


def _comparing(
    problem: Problem, material: RegressionMaterial, model: Model, working: Build | None
) -> Draft | None:
    outline = model.outline
    tolerance = material.tolerance or tolerances(outline)[0]
    # Where no run gets as far as TVM's result, nothing shows whether it comes in a tuple.
    knows_result = bool(working) or problem.bug.kind == Kind.WRONG_RESULT
    for driver in _drivers(material, outline, tolerance, knows_result):
        portable = embedded(cleaned(driver), outline)
        if not portable or INPUTS_FILE in portable:
            return None
        candidate = Candidate(for_releases(portable, *problem.bug.releases), lifted=True)
        if working and not strict.passes_cleanly(problem.run_on(working, candidate)):
            continue
        if shown := problem.show(candidate):
            notices = bool(working and _notices(problem, working, candidate))
            helper = outline.helper_test and f"{outline.helper_test[:-1]}, {tolerance})"
            return Draft(shown, candidate.source, portable, True, notices, helper)
    return None


def _drivers(
    material: RegressionMaterial, outline: Outline, tolerance: str, knows_result: bool
) -> list[str]:
    """The plainest first: the fewest steps, the usual reference, and a single result."""
    drivers = []
    for story, suffix in itertools.product(material.stories, ("", " without onnxruntime")):
        replay = f"{story.replay or story.frontend}{suffix}"
        if replay not in FORMATS[story.format].replays:
            continue
        story = story.but(replay=replay)
        if outline.outputs == 1 and knows_result:
            in_tuple = (
                replay == "exported" and story.flags.get("unwrap_unit_return_tuple") != "True"
            )
            drivers.append(
                model_driver(story, tolerance=tolerance, one_output=True, in_tuple=in_tuple)
            )
        drivers.append(model_driver(story, tolerance=tolerance))
    return list(dict.fromkeys(drivers))


def _notices(problem: Problem, working: Build, candidate: Candidate) -> bool:
    """Whether its check fails when TVM's right result is spoiled."""
    run = problem.run_on(working, candidate, probes={"spoil": {}})
    error = strict.ending_error(run.observation)
    return bool(error and error.assertion)
