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
from bot.service.checks import check_service
from bot.settings import Settings
from workers.blobs import BlobStore
from workers.errors import BadInput, Fault
from workers.sandbox import open_sandbox, probe_sandbox
from workers.sandbox.interface import START_SECONDS, Launch
from workers.settings import PREFIX
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

ENOUGH_GB = 5
"""The default matrix and torch take about this much."""

Status = Literal["ok", "note", "problem"]


class Diagnosis(NamedTuple):
    name: str
    status: Status
    text: str
    """What was found; unless all is well, with the remedy."""


class _Note(Exception):
    """Something works less well, but works."""


def diagnose(settings: Settings, *, service: bool) -> Iterator[Diagnosis]:
    checks: dict[str, Callable[[Settings], str]] = {
        "Settings": _no_unknown_settings,
        "Home": partial(_folder, "home"),
        "Cache": partial(_folder, "cache"),
        "Files": _files,
        "Sandbox": _sandbox,
        "TVM releases": _releases,
        "Git": _git,
    }
    for name, check in checks.items():
        try:
            yield Diagnosis(name, "ok", check(settings))
        except _Note as note:
            yield Diagnosis(name, "note", str(note))
        except (Fault, BadInput, OSError) as error:
            yield Diagnosis(name, "problem", str(error))
    if not service:
        text = f"not checked, as {PREFIX}REPOSITORIES is unset; `doctor --service` checks it"
        yield Diagnosis("Service", "note", text)
        return
    for each in check_service(settings):
        yield Diagnosis(each.name, "problem" if each.problem else "ok", each.problem or each.detail)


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
    return f"{', '.join(release.version for release in matrix)} ({installed} installed)"


def _git(settings: Settings) -> str:
    if not settings.tvm_git:
        return "commit search is off"
    if not shutil.which("git"):
        raise _Note("git is missing, so bisection ends at releases. Run `sudo apt install git`.")
    version = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < (2, 33):
        raise _Note(f"Commit search needs git 2.33 or newer, and this is {version}.")
    return version
