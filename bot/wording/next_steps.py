"""What to do next, and who should do it."""

import re
import shlex
from dataclasses import dataclass

from bot.wording.verdicts import blamed
from repro_templates.runner.tests import uncalled_tests
from workers.model.case import Case
from workers.model.findings import Findings, Verdict
from workers.model.judgement import Obstacle, Outcome
from workers.porting import port
from workers.reasons.judge import Seen
from workers.sentences import quoted
from workers.source.parsing import parse

_TRY = "`/repro try #N` checks a pull request against this case."
_RUNS_AGAIN = "It runs again when you do."


@dataclass(frozen=True)
class DeviceRun:
    """What someone who has the device is to run."""

    version: str
    script: str
    command: str
    files: tuple[str, ...]


def next_step(case: Case, findings: Findings) -> tuple[str, str] | None:
    """Who, and what."""
    match findings.verdict:
        case Verdict.PRESENT | Verdict.REGRESSION:
            return "maintainers", f"{_starting_point(findings)} {_TRY}"
        case Verdict.FIXED:
            newest = findings.runs_with(Outcome.PASSED)[-1:]
            release = newest[0].version if newest else "the newest release"
            return "the reporter", f"check that {release} solves it for you, and if so close this."
        case Verdict.OBSOLETE:
            return "the reporter", (
                f"if it still happens on {findings.runs[-1].version}, put a script for that "
                "release in the report. If not, this can be closed."
            )
        case Verdict.NEEDS_HARDWARE:
            what = "the script below" if device_run(case, findings) else "the report's script"
            return f"anyone with a {quoted(findings.target)} device", (
                f"run {what}, and post all that it prints, with your TVM version and your device."
            )
        case Verdict.NOT_REPRODUCED:
            if any(Seen.ROUNDING.matches(run.summary) for run in findings.runs):
                ask = "loosen the tolerance, or edit the report to show a larger difference."
            else:
                ask = "if it still fails for you, add your TVM commit, target and inputs."
            return "the reporter", f"{ask} It runs again when the report's case changes."
        case Verdict.NEEDS_INFO:
            return "the reporter", f"edit the report to supply what is asked above. {_RUNS_AGAIN}"
    return None


def _starting_point(findings: Findings) -> str:
    if blamed(findings):
        start = "fix or revert that change"
    else:
        start = "start a fix from the likeliest place" if findings.locations else "find the cause"
    has_test = findings.minimized and findings.minimized.regression_test
    return f"{start}, and add the regression test below." if has_test else f"{start}."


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
    files = f", beside the report's {', '.join(map(quoted, run.files[:10]))}" if run.files else ""
    saving = f"Save it as `repro.py`{files}, and run {quoted(run.command)}."
    return f"It is written for TVM {run.version}. {saving}"
