"""The first stage. It makes the runs that the judge asks for, until the judge has a verdict."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from packaging.version import Version

from workers.judge.grid.evidence import Conditions, GridRelease, Request, own_release
from workers.judge.grid.survey import other_targets
from workers.judge.verdict import decide
from workers.model.findings import Findings, Verdict
from workers.model.judgement import Outcome
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.trials.lab import Lab
from workers.trials.runner import Runner
from workers.tvm_api.targets import target_options


def run_matrix(lab: Lab, record: dict[str, Observation] | None = None) -> Findings:
    """The runs are added to `record`, and those that it already holds are not made again."""
    case, record = lab.case, {} if record is None else record
    for target in other_targets(case):
        target_options(target)  # refuse a wrong name before any work
    runner, conditions = Runner(lab), conditions_of(lab)
    running: dict[Future[Observation], Request] = {}
    announced = set[str]()
    # More runs than cores, so that three versions on two cores take 1.5 turns and not 2.
    pool = ThreadPoolExecutor(2 * lab.parallelism + 1)
    try:
        while not isinstance(answer := decide(case, conditions, record), Findings):
            for request in _to_start(answer, list(running.values()), lab.parallelism):
                if request.purpose not in announced:
                    announced.add(request.purpose)
                    lab.progress(request.purpose)
                build = Build(version=request.version)
                running[pool.submit(runner.observe, build, request.trial)] = request
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                record[running.pop(future).key] = future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return answer.but(notes=(*answer.notes, *_unavailable_packages(lab, answer)))


def _to_start(wanted: Sequence[Request], running: list[Request], cores: int) -> list[Request]:
    """One run on each release. A second may cost an import, so it gets only an idle core."""
    keys, versions = {each.key for each in running}, {each.version for each in running}
    first, more = list[Request](), list[Request]()
    for request in {each.key: each for each in wanted if each.key not in keys}.values():
        (more if request.version in versions else first).append(request)
        versions.add(request.version)
    return first + more[: max(0, cores - len(running) - len(first))]


def conditions_of(lab: Lab) -> Conditions:
    """The releases that were asked for, or else the default ones and the reporter's own."""
    case, settings = lab.case, lab.settings
    chosen = [lab.catalog.get(version) for version in case.versions]
    if case.programs and not chosen:
        chosen = lab.catalog.default_matrix()
        if not own_release([release.version for release in chosen], case.reported_version):
            chosen += filter(None, [lab.catalog.find(case.reported_version)])
    tested = {
        each.version: GridRelease(version=each.version, community=each.community, label=each.label)
        for each in chosen
    }
    return Conditions(
        releases=tuple(tested[version] for version in sorted(tested, key=Version)),
        devices=tuple(settings.devices),
        run_seconds=settings.run_seconds,
        hang_seconds=settings.hang_seconds,
    )


def _unavailable_packages(lab: Lab, findings: Findings) -> list[str]:
    """A package that this worker could not install may be why the runs cannot tell."""
    unclear = findings.runs_with(Outcome.INCONCLUSIVE)
    undecided = findings.verdict in (Verdict.NEEDS_INFO, Verdict.NEEDS_HARDWARE)
    return lab.unavailable(unclear[-1].version) if undecided and unclear else []
