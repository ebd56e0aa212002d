"""The check as a stage of an investigation: when a maintainer asks for it, and unasked."""

from contextlib import suppress
from itertools import pairwise

from repro_templates.formats import by_suffix
from workers.check.blame import fails_alike
from workers.check.nodes import NodeChecker
from workers.check.report import check_model
from workers.check.splitting import split_model
from workers.errors import BadInput
from workers.model.case import Case, Kind, Program
from workers.model.check import Health, ModelProblem
from workers.model.findings import Findings
from workers.model.order import Order, Stage
from workers.reasons import count, series
from workers.reasons.check import CheckSays, NoCheck
from workers.trials.budget import Deadline
from workers.trials.lab import Lab
from workers.trials.runner import Runner

MOST_NAMED = 5


def lone_model_program(case: Case) -> Program | None:
    """Runs the Case's first model file with Relax, in any sizes that the report gave for it."""
    for file in case.files:
        if format := by_suffix(file.name):
            own = (p.argv for p in case.programs if p.template and p.argv[:1] == (file.name,))
            given = next(own, ())
            pairs = pairwise(given)
            sizes = [f"--shape={shape}" for option, shape in pairs if option == "--shape"]
            sizes += [word for word in given if word.startswith("--exact-shape=")]
            return Program(template=format.template, argv=(file.name, *sizes), origin="template")
    return None


def check_on_request(order: Order, lab: Lab) -> Findings:
    """On the newest release that was run, and on the newest that shows the reported failure."""
    findings = order.findings
    assert findings
    if not (program := lone_model_program(order.case) or findings.program):
        raise BadInput(NoCheck.NO_MODEL())
    failing = [findings.newest_failing] if findings.verdict.reproduced else []
    versions = [run.version for run in (*failing, *findings.runs[-1:]) if not run.community]
    return findings.but(check=check_model(lab, program, versions))


def count_other_problems(order: Order, lab: Lab) -> Findings:
    """Add a note if nodes that the reported failure does not involve have faults too."""
    findings = order.findings
    assert findings and findings.program
    version = findings.newest_failing.version
    runner = Runner(lab, Deadline(Stage.OTHER_PROBLEMS.seconds(lab.settings)))
    others = []
    with suppress(BadInput):  # Such as a model that goes to Relay.
        nodes = NodeChecker(runner, split_model(runner, findings.program, version))
        # A script may import several models, and the first need not be the one that fails.
        if not _blamed(findings).isdisjoint(piece.operator for piece in nodes.pieces):
            nodes.check(version)
            problems = (fault.problem for fault in nodes.faults([version]))
            others = [problem for problem in problems if not _is_reported(problem, findings)]
    if not others:
        return findings
    others.sort(key=lambda problem: problem.status.rank)
    phrases = [*dict.fromkeys(problem.phrase for problem in others)]
    note = CheckSays.OTHERS(
        problems=count(len(others), "other problem"),
        version=version,
        list=series(phrases[:MOST_NAMED] + ["more"] * (len(phrases) > MOST_NAMED), "and"),
    )
    return findings.but(notes=(*findings.notes, note))


def _blamed(findings: Findings) -> set[str]:
    """The operators of the minimal case."""
    graph = findings.minimized.graph_after if findings.minimized else None
    return set(graph.operators) if graph else set()


def _is_reported(problem: ModelProblem, findings: Findings) -> bool:
    """An operator of the minimal case that fails as the report does, or feeds it wrong values."""
    if problem.operator not in _blamed(findings):
        return False
    known = findings.expectation.signatures
    if problem.status != Health.FAILS or findings.expectation.kind == Kind.WRONG_RESULT:
        return True
    return any(fails_alike(problem.signature, signature) for signature in known)
