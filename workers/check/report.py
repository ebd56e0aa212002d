"""The check as a whole: every node and the whole model, then each problem by itself."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from packaging.version import Version

from workers.check.blame import not_checked
from workers.check.nodes import NodeChecker, SharedFault
from workers.check.splitting import runs_lone_model, split_model
from workers.locate import locate
from workers.matrix import run_matrix
from workers.minimize import minimize
from workers.model.case import Case, CaseFile, Program
from workers.model.check import Checked, Health, ModelCheck, ModelProblem
from workers.model.order import Order, Stage
from workers.model.trial import Build
from workers.reasons import count
from workers.reasons.check import CheckSays, CheckStep, NodeSays
from workers.trials.budget import Deadline
from workers.trials.lab import Lab
from workers.trials.runner import Runner

LEAST_SECONDS_TO_SHRINK = 20


def check_model(
    lab: Lab, program: Program, versions: Sequence[str] = (), *, explain: bool = True
) -> ModelCheck:
    """Check the model that the program imports, on each of `versions`.

    Without them, the newest release is checked, and its faults are tried on the other official
    ones of the default matrix. With `explain`, each problem is minimized and located.
    """
    named = [lab.catalog.get(version).version for version in versions]
    releases = sorted({*(named or _official_releases(lab))}, key=Version)
    thorough, newest = releases if named else releases[-1:], releases[-1]
    runner = Runner(lab, Deadline(Stage.CHECK.seconds(lab.settings)))
    lab.prepare(Build(version=newest), lab.parallelism)
    nodes = NodeChecker(runner, split_model(runner, program, newest))

    wholes = {}
    for version in reversed(releases):
        if version in thorough:
            wholes[version] = _nodes_and_whole(nodes, program, version)
        elif faulty := nodes.faulty(newest):
            lab.progress(CheckStep.OTHER_RELEASE(version=version))
            nodes.check(version, faulty)
        lab.release(Build(version=version))
    faults = [_dated(fault, nodes, releases) for fault in nodes.faults(thorough)]
    faults += _fault_of_the_whole(nodes, wholes)
    faults.sort(key=lambda fault: (fault.problem.version != newest, fault.problem.status.rank))

    cause = nodes.model.index.obstacle
    notes = [CheckSays.NOT_SPLIT(cause=cause)] if cause else []
    problems = [fault.problem for fault in faults]
    for number, fault in enumerate(faults if explain else ()):
        if runner.budget.left < LEAST_SECONDS_TO_SHRINK:
            notes.append(
                CheckSays.NO_TIME_TO_SHRINK(problems=count(len(faults) - number, "problem"))
            )
            break
        lab.progress(CheckStep.SHRINKING(number=number + 1, total=len(faults)))
        share = max(runner.budget.left / (len(faults) - number), LEAST_SECONDS_TO_SHRINK)
        problems[number] = _explained(lab, _case_of(fault, nodes, program), fault.problem, share)
    return ModelCheck(
        version=newest,
        operators=nodes.operators(newest),
        whole=wholes[newest],
        problems=tuple(problems),
        notes=tuple(notes),
    )


def _official_releases(lab: Lab) -> list[str]:
    matrix = lab.catalog.default_matrix()
    return [each.version for each in [each for each in matrix if not each.community] or matrix]


def _nodes_and_whole(nodes: NodeChecker, program: Program, version: str) -> Checked | None:
    """Check the nodes, and return the whole model's result. Its one long run goes on beside theirs.

    It shows a fault that takes two nodes, and is the control of the errors that the pieces show.
    A reporter's script is not run: its investigation has already said what it does.
    """
    if not runs_lone_model(program):
        nodes.check(version)
        return None
    runner = nodes.runner
    seconds = max(runner.lab.settings.run_seconds, runner.budget.left / 2)
    pool = ThreadPoolExecutor(1)
    running = pool.submit(nodes.run, version, program, seconds=seconds)
    pool.shutdown(wait=False)  # So that an interruption need not wait for it.
    nodes.check(version)
    if (whole := running.result()).status == Health.OK:
        results = nodes.results[version]
        errors = [n for n in nodes.faulty(version) if results[n].status != Health.WRONG]
        results.update(dict.fromkeys(errors, not_checked(NodeSays.NOT_IN_WHOLE())))
    return whole


def _dated(fault: SharedFault, nodes: NodeChecker, releases: list[str]) -> SharedFault:
    position = releases.index(fault.problem.version)
    newer, older = (
        next((version for version in side if nodes.is_right(version, fault.pieces)), None)
        for side in (releases[position + 1 :], releases[:position][::-1])
    )
    return SharedFault(fault.problem.but(fixed_in=newer, worked_in=older), fault.pieces)


def _fault_of_the_whole(nodes: NodeChecker, wholes: dict[str, Checked | None]) -> list[SharedFault]:
    """On the newest release where no node explains it. `wholes` has the newest first."""
    fixed_in = None
    for version, whole in wholes.items():
        if whole and whole.status.is_fault and not nodes.faulty(version):
            problem = ModelProblem(**dict(whole), operator="", version=version, fixed_in=fixed_in)
            return [SharedFault(problem)]
        fixed_in = version if whole and whole.status == Health.OK else fixed_in
    return []


def _case_of(fault: SharedFault, nodes: NodeChecker, program: Program) -> Case:
    lab, version = nodes.runner.lab, fault.problem.version
    if not fault.pieces:
        return Case(programs=(program,), files=lab.case.files, versions=(version,))
    contents = nodes.model.files(nodes.shown_by(version, fault.pieces[0]))
    files = (CaseFile(name=name, blob=lab.blobs.put(data)) for name, data in contents.items())
    return Case(programs=(nodes.model.program,), files=tuple(files), versions=(version,))


def _explained(lab: Lab, case: Case, problem: ModelProblem, seconds: float) -> ModelProblem:
    """Investigate one problem as a report of its own, on the release that shows it."""
    limit = {"minimize_seconds": min(seconds, lab.settings.minimize_seconds)}
    with Lab(case, lab.settings.model_copy(update=limit)) as own:
        findings = run_matrix(own)
        if not findings.verdict.reproduced:
            return problem
        findings = findings.but(minimized=minimize(own, findings))
        findings = locate(Order(stage=Stage.LOCATE, case=case, findings=findings), own)
    return problem.but(minimized=findings.minimized, diagnosis=findings.diagnosis)
