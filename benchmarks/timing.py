"""Whole commands, timed on chosen cores and stopped at a cap."""

import argparse
import contextlib
import os
import select
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from workers.versions.environments import VARIABLES

OURS = Path(sys.executable).with_name("tvm-repro")


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu: float
    capped: bool = False
    peak_mb: float = 0
    """Of all its processes together, shared pages counted once. Zero unless asked for."""

    def over(self, other: "Timed") -> "Timed":
        """The ratios of both times."""
        return Timed(self.seconds / other.seconds, self.cpu / other.cpu)

    def __format__(self, precision: str) -> str:
        return f"{self.seconds:{precision}} (CPU {self.cpu:{precision}})"


def median(times: Iterable[Timed]) -> Timed:
    seconds, cpu = zip(*((each.seconds, each.cpu) for each in times), strict=True)
    return Timed(statistics.median(seconds), statistics.median(cpu))


def cpu_seconds() -> float:
    """The whole machine's, since a killed sandbox's time reaches no parent. So keep it quiet."""
    used = psutil.cpu_times()
    return float(used.user + used.nice + used.system + used.irq + used.softirq)


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cores", help="such as 0,1; the default is all that we may use")
    parser.add_argument("--cap", type=float, default=600, help="seconds for each command")
    return parser


def rounds_options(description: str | None, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--command", type=Path, default=OURS, help="another tvm-repro to measure")
    return parser


def confine(cores: str | None) -> int:
    """Hold this process, and so every command that it starts, to these cores."""
    if cores:
        os.sched_setaffinity(0, set(map(int, cores.split(","))))
    return len(os.sched_getaffinity(0))


def timed(
    command: Sequence[str | Path],
    folder: Path,
    cap: float = 600,
    *,
    memory: bool = False,
    history: bool = False,
) -> Timed:
    """Its output goes to `output.txt` and `errors.txt` in the folder."""
    env = os.environ | VARIABLES | {"TVM_REPRO_HOME": str(folder / "home")}
    env |= {} if history else {"TVM_REPRO_TVM_GIT": ""}
    start, cpu, peak = time.monotonic(), cpu_seconds(), 0
    with (folder / "output.txt").open("w") as output, (folder / "errors.txt").open("w") as errors:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
    ended = os.pidfd_open(process.pid)  # Popen.wait polls, and would be up to 50 ms late.
    try:
        while process.poll() is None and (left := start + cap - time.monotonic()) > 0:
            peak = max(peak, _memory(process.pid) if memory else 0)
            select.select([ended], [], [], min(left, 0.2) if memory else left)
        capped = process.poll() is None
        return Timed(time.monotonic() - start, cpu_seconds() - cpu, capped, peak / 2**20)
    finally:
        os.close(ended)
        _stop(process)


def _family(pid: int) -> list[psutil.Process]:
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


def _memory(pid: int) -> int:
    total = 0
    for member in _family(pid):
        with contextlib.suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Gently first, so that a reducer can save its best so far."""
    if process.poll() is not None:
        return
    family = _family(process.pid)
    process.send_signal(signal.SIGINT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(10)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    process.wait()
