"""The commands that the benchmarks of the minimizer run."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.timing import OURS, Timed, timed
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments
from workers.versions.installer import Installer

_COUNT_NODES = """
import sys, onnx
def count(graph):
    bodies = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count, bodies))
print(count(onnx.load(sys.argv[1], load_external_data=False).graph))
"""


def minimize(
    source: Path, version: str, folder: Path, cap: float, *, memory: bool = False
) -> tuple[Timed, Path]:
    """Runs `tvm-repro minimize`. Returns the folder of its result, which a cold run confirmed."""
    command: list[str | Path] = [OURS, "minimize", source]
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
