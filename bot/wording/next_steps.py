"""What to do next, and who should do it."""

import re
import shlex
from dataclasses import dataclass

from bot.report_parts import most_open, parts_of
from bot.wording.verdicts import blamed, names
from repro_templates.runner.tests import uncalled_tests
from workers.model.case import Case
from workers.model.findings import Findings, Verdict, Witness
from workers.model.judgement import Obstacle, Outcome, Rule
from workers.porting import port
from workers.reasons import quoted
from workers.reasons.parts import Several
from workers.reasons.verdicts import Next, Whose
from workers.source.parsing import parse


@dataclass(frozen=True)
class DeviceRun:
    """What someone who has the device is to run."""

    version: str
    script: str
    command: str
    files: tuple[str, ...]


def next_step(case: Case, findings: Findings) -> tuple[str, str] | None:
    """Who should act, and what they should do. With several parts, the most open one decides."""
    if not (step := _step(case, most_open(findings).findings)):
        return None
    parts = parts_of(findings)
    concerned = [part for part in parts if _step(case, part.findings) == step]
    who, what = step
    return step if concerned == parts else (Several.ABOUT(who=who, names=names(concerned)), what)


def _step(case: Case, findings: Findings) -> tuple[str, str] | None:
    match findings.verdict:
        case Verdict.PRESENT | Verdict.REGRESSION if not findings.blames_tvm:
            refused = findings.witness == Witness.DELIBERATE_ERROR
            return Whose.REPORTER(), Next.HEED_ERROR() if refused else Next.ADD_REFERENCE()
        case Verdict.PRESENT | Verdict.REGRESSION:
            return Whose.MAINTAINERS(), _how_to_fix(findings)
        case Verdict.FIXED:
            newest = findings.runs_with(Outcome.PASSED)[-1:]
            release = newest[0].version if newest else Next.NEWEST_RELEASE()
            return Whose.REPORTER(), Next.CHECK_FIX(release=release)
        case Verdict.OBSOLETE:
            return Whose.REPORTER(), Next.UPDATE_SCRIPT(version=findings.runs[-1].version)
        case Verdict.NEEDS_HARDWARE:
            entry = Next.RUN_OUR_SCRIPT if device_run(case, findings) else Next.RUN_THEIR_SCRIPT
            return Whose.DEVICE_OWNER(target=quoted(findings.target)), entry()
        case Verdict.NOT_REPRODUCED:
            rounding = any(run.rule == Rule.ROUNDING for run in findings.runs)
            return Whose.REPORTER(), Next.LOOSEN() if rounding else Next.ADD_DETAILS()
        case Verdict.NEEDS_INFO:
            return Whose.REPORTER(), _what_to_supply(case, findings)
    return None


def _what_to_supply(case: Case, findings: Findings) -> str:
    """Only `case.missing` is sure to ask for something, so the other steps ask by themselves."""
    if case.missing:
        return Next.SUPPLY()
    has_script = findings.program and findings.program.origin == "report"
    return Next.MEND_SCRIPT() if has_script else Next.ADD_SCRIPT()


def _how_to_fix(findings: Findings) -> str:
    if commit := blamed(findings):
        if commit.removes:
            return Next.DECIDE()
        start = Next.REVERT()
    else:
        start = Next.START_AT_PLACE() if findings.locations else Next.FIND_CAUSE()
    has_test = findings.minimized and findings.minimized.regression_test
    return (Next.FIX_AND_TEST if has_test else Next.FIX)(start=start)


def device_run(case: Case, findings: Findings) -> DeviceRun | None:
    """The program as it ran on the newest release that got as far as needing the device."""
    runs = [r for r in findings.runs_with(Outcome.INCONCLUSIVE) if r.obstacle == Obstacle.HARDWARE]
    if findings.verdict != Verdict.NEEDS_HARDWARE or not findings.program or not runs:
        return None
    program = port(findings.program, runs[-1].version) if runs[-1].ported else findings.program
    if re.search(r"(?m)^(from|import) repro_templates", program.source):  # it cannot run alone
        return None
    tree = parse(program.source)
    python = ["python", "-m", "pytest"] if tree and uncalled_tests(tree) else ["python"]
    variables = [f"{name}={shlex.quote(value)}" for name, value in program.env.items()]
    command = " ".join([*variables, shlex.join([*python, "repro.py", *program.argv])])
    return DeviceRun(runs[-1].version, program.source, command, tuple(f.name for f in case.files))


def device_instructions(run: DeviceRun) -> str:
    entry = Next.ON_DEVICE_WITH_FILES if run.files else Next.ON_DEVICE
    files = ", ".join(map(quoted, run.files[:10]))
    return entry(version=run.version, files=files, command=quoted(run.command))
