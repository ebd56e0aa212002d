"""What this machine and these settings lack, and how to get it."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import repro_templates
from bot.settings import Settings
from workers.blobs import BlobStore
from workers.errors import BadInput, Fault
from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.reasons.versions import Placed
from workers.sandbox import gpu, open_sandbox, probe_sandbox
from workers.sandbox.interface import START_SECONDS, Launch
from workers.settings import PREFIX
from workers.trials.lab import Lab
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

ENOUGH_GB = 5
"""The default matrix and torch take about this much."""

Status = Literal["ok", "note", "problem"]


class Examination(NamedTuple):
    name: str
    status: Status
    text: str
    """What was found; unless all is well, with the remedy."""


class _Note(Exception):
    """Something works less well, but works."""


def diagnose(settings: Settings, *, service: bool) -> Iterator[Examination]:
    checks: dict[str, Callable[[Settings], str]] = {
        "Settings": _no_unknown_settings,
        "Home": partial(_folder, "home"),
        "Cache": partial(_folder, "cache"),
        "Files": _files,
        "Sandbox": _sandbox,
        "TVM releases": _releases,
        "Git": _git,
        "Trial": _trial,
        "GPU": _gpu,
    }
    failed: set[str] = set()
    for name, check in checks.items():
        if name in ("Trial", "GPU") and failed - {"Settings"}:
            yield Examination(name, "note", "not tried, because of the problems above")
            continue
        try:
            yield Examination(name, "ok", check(settings))
        except _Note as note:
            yield Examination(name, "note", str(note))
        except (Fault, BadInput, OSError) as error:
            failed.add(name)
            yield Examination(name, "problem", str(error))
    if not service:
        text = f"not checked, as {PREFIX}REPOSITORIES is unset; `doctor --service` checks it"
        yield Examination("Service", "note", text)
        return
    from bot.service.checks import check_service  # It brings the database and GitHub.

    for each in check_service(settings):
        yield Examination(
            each.name, "problem" if each.problem else "ok", each.problem or each.detail
        )


def _no_unknown_settings(settings: Settings) -> str:
    known = [f"{PREFIX}{name.upper()}" for name in type(settings).model_fields]
    given = sorted(name for name in os.environ if name.startswith(PREFIX))
    problems = []
    for name in given:
        if name.removesuffix("_FILE") not in known:
            near = get_close_matches(name, known, n=1, cutoff=0.85)
            problems.append(f"{name} is no setting." + "".join(f" Is {n} meant?" for n in near))
    if problems:
        raise BadInput(" ".join(problems))
    return f"{len(given)} set"


def _folder(setting: str, settings: Settings) -> str:
    folder: Path = getattr(settings, setting)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BadInput(
            f"{folder} cannot be written ({error.strerror}). Change {PREFIX}{setting.upper()}."
        ) from None
    free = shutil.disk_usage(folder).free / 1e9
    if free < ENOUGH_GB:
        raise _Note(f"{folder} has only {free:.1f} GB free; TVM's releases need {ENOUGH_GB} GB.")
    return f"{folder}, {free:.0f} GB free"


def _files(settings: Settings) -> str:
    blobs = BlobStore(settings)
    if not blobs.has(blobs.put(b"tvm-repro doctor")):
        raise Fault(f"A stored file cannot be found again. Check {PREFIX}FILES_URL.")
    return settings.files_url or str(blobs.folder)


def _sandbox(settings: Settings) -> str:
    probe_sandbox(settings)
    code = Path(repro_templates.__file__).parent
    script = 'echo "$(test -r /code/__init__.py && echo readable) $(command -v cc)"; cat'
    confined = open_sandbox(settings).start(Launch(["sh", "-c", script], {"/code": code}))
    try:
        seen = confined.receive(START_SECONDS)
    finally:
        confined.close()
    if b"readable" not in seen:
        raise Fault(f"A sandbox's user cannot read our runner. Run `chmod -R a+rX {code}`.")
    if b"/cc" not in seen:
        raise _Note(
            f"{settings.sandbox} works, but has no C compiler, so scripts that export a library "
            "cannot be judged. Run `sudo apt install g++`."
        )
    return f"{settings.sandbox}, {settings.memory_mb} MB for each"


def _releases(settings: Settings) -> str:
    catalog = Catalog(settings)
    catalog.refresh()
    environments = Environments(settings, catalog)
    matrix = catalog.default_matrix()
    installed = sum(map(environments.installed, matrix))
    listed = f"{', '.join(release.version for release in matrix)} ({installed} installed)"
    labels = [release.label for release in matrix if release.label]
    if not all(map(Placed.BY_COMMIT.matches, labels)):
        raise _Note(" ".join([f"{listed}.", *labels]))
    return listed


def _git(settings: Settings) -> str:
    if not settings.tvm_git:
        return "commit search is off"
    if not shutil.which("git"):
        raise _Note("git is missing, so bisection ends at releases. Run `sudo apt install git`.")
    version = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < (2, 33):
        raise _Note(f"Commit search needs git 2.33 or newer, and this is {version}.")
    return version


def _trial(settings: Settings) -> str:
    version, _ = _run(settings, "llvm")
    return f"TVM {version} built and ran a kernel, as it would for a report"


def _gpu(settings: Settings) -> str:
    if "cuda" not in settings.devices:
        if gpu.device_files():
            raise _Note(f"This machine has one, which is not used. Set {PREFIX}DEVICES=cuda.")
        return "none, so CUDA cases are compiled and not run"
    try:
        if settings.sandbox == "bubblewrap" and gpu.CONTROL not in gpu.device_files():
            raise Fault(f"There is no {gpu.CONTROL}.")
        version, device = _run(settings, "cuda")
    except Fault as error:
        raise Fault(
            f"{PREFIX}DEVICES is cuda, but no kernel ran on a GPU. Check that `nvidia-smi` "
            f"works and shows CUDA 13 or newer, or unset it. {error}"
        ) from None
    return f"TVM {version} ran a kernel on {device}"


def _run(settings: Settings, target: str) -> tuple[str, str]:
    """The release that ran our sample, the newest at hand, and what the sample printed."""
    source = Path(__file__).with_name("doctor_sample.txt").read_text()
    program = Program(source=f"{source}\nmain({target!r})\n")
    with Lab(Case(programs=(program,), targets=(target,)), settings) as lab:
        matrix = lab.catalog.default_matrix()
        version = ([*filter(lab.environments.installed, matrix)] or matrix)[-1].version
        seen = lab.warm(Build(version=version), Trial(program=program))
    if seen.limit in ("memory", "disk"):
        raise Fault(f"A small trial does not fit in {PREFIX}{seen.limit.upper()}_MB. Raise it.")
    if seen.ending != "exit" or seen.status:
        last = "".join(seen.stderr.strip().splitlines()[-1:]) or seen.ending
        raise Fault(f"A small trial failed on TVM {version}: {last}")
    return version, seen.stdout.strip()
