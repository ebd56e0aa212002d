"""Whole commands, timed on chosen cores and stopped at a cap."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import VARIABLES, Environments
from workers.versions.installer import Installer

CASES = Path(__file__).parents[2] / "tests/cases"
_COUNT_NODES = """
import sys, onnx
def count(graph):
    bodies = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count, bodies))
print(count(onnx.load(sys.argv[1], load_external_data=False).graph))
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    capped: bool
    peak_mb: float
    """Of all its processes together, shared pages counted once. Zero unless asked for."""


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cores", help="such as 0,1; the default is all that we may use")
    parser.add_argument("--cap", type=float, default=600, help="seconds for each command")
    return parser


def confine(cores: str | None) -> int:
    """Hold this process, and so every command that it starts, to these cores."""
    if cores:
        os.sched_setaffinity(0, set(map(int, cores.split(","))))
    return len(os.sched_getaffinity(0))


def timed(
    command: Sequence[str | Path], folder: Path, cap: float, *, memory: bool = False
) -> Timed:
    """Its output goes to `output.txt` and `errors.txt` in the folder."""
    env = os.environ | VARIABLES | {"TVM_REPRO_TVM_GIT": "", "TVM_REPRO_HOME": str(folder / "home")}
    start, peak = time.monotonic(), 0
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
    try:
        while process.poll() is None and (left := start + cap - time.monotonic()) > 0:
            peak = max(peak, _memory(process.pid) if memory else 0)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(min(left, 0.2) if memory else left)
        return Timed(time.monotonic() - start, process.poll() is None, peak / 2**20)
    finally:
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


def minimize(
    source: Path, version: str, folder: Path, cap: float, *, memory: bool = False
) -> tuple[Timed, Path]:
    """Runs `tvm-repro minimize`. Returns the folder of its result, which a cold run confirmed."""
    command: list[str | Path] = [Path(sys.executable).with_name("tvm-repro"), "minimize", source]
    command += ["--no-fetch", "--versions", version, "--json", "--out", "minimized"]
    result = timed(command, folder, cap, memory=memory)
    answer = (folder / "output.txt").read_text()
    if not answer or not json.loads(answer)["minimized"]:
        sys.exit(f"Nothing was minimized:\n{answer}\n{(folder / 'errors.txt').read_text()}")
    return result, folder / "minimized"


def tvm_python(version: str) -> Path:
    settings = WorkerSettings()
    return Environments(settings, Catalog(settings)).ensure(version).python


def count_nodes(version: str, model: Path) -> int:
    return int(subprocess.check_output([tvm_python(version), "-c", _COUNT_NODES, model]))


def install_tool(name: str, python: str, *requirements: str, without: Sequence[str] = ()) -> Path:
    """The tool's command, in an environment of its own under the cache."""
    settings = WorkerSettings()
    folder = settings.cache.resolve() / "benchmarks" / name
    if not (command := folder / "bin" / name).exists():
        installer = Installer(settings)
        installer.run("venv", "--clear", "--no-python-downloads", "--python", python, folder)
        (overrides := folder / "overrides.txt").write_text(
            "".join(f"{package}; sys_platform == 'never'\n" for package in without)
        )
        installer.install(folder / "bin/python", "--overrides", overrides, *requirements)
    return command
