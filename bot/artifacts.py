"""The files that an investigation yields, named alike in `--out` and on its page."""

import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bot import wording
from bot.downloads.archives import safe_name
from bot.report_parts import parts_of
from repro_templates.formats import FORMATS
from workers.blobs import BlobStore
from workers.errors import BadInput
from workers.model.case import Case
from workers.model.findings import Findings, Run
from workers.model.value import Blob

SCRIPT = "repro.py"
MODEL = "model.onnx"
MODELS = tuple(f"model{format.suffix}" for format in FORMATS.values())
TEST = "test_regression.py"
TEST_PATCH = "test_regression.patch"
BEFORE = "modules/before.txt"
AFTER = "modules/after.txt"

Files = dict[str, str | Blob]
"""Text or stored content, by relative path."""


def folder_of(number: int) -> str:
    """The prefix of a part's files. Those of the first part, or of a single bug, have none."""
    return "" if number == 1 else f"parts/{number}/"


def artifacts(findings: Findings) -> Files:
    """The files of every bug in the report."""
    return _in_folders(_of_bug(part.findings) for part in parts_of(findings))


def downloads(case: Case, findings: Findings) -> Files:
    """The artifacts, and where only a device can decide, the script for it and its files."""
    bugs = (part.findings for part in parts_of(findings))
    return _in_folders(_for_device(case, bug) | _of_bug(bug) for bug in bugs)


def _in_folders(of_parts: Iterable[Files]) -> Files:
    return {
        folder_of(number) + name: content
        for number, files in enumerate(of_parts, 1)
        for name, content in files.items()
    }


def _of_bug(findings: Findings) -> Files:
    files: dict[str, str | Blob | None] = {}
    if (minimized := findings.minimized) and minimized.script:
        files |= {SCRIPT: minimized.script, TEST: minimized.regression_test}
        files[TEST_PATCH] = minimized.test_patch
        files[minimized.model_name] = minimized.model
        for name, blob in minimized.files.items():
            if safe_name(name) and not files.get(name):
                files[name] = blob
    if culprit := findings.culprit:
        files |= {BEFORE: culprit.before, AFTER: culprit.after}
    files |= {_log_name(run): run.log for run in findings.runs}
    files |= {
        f"ports/{_slug(run.version)}.diff": run.port_diff for run in findings.runs if run.ported
    }
    return {name: content for name, content in files.items() if content}


def _for_device(case: Case, findings: Findings) -> Files:
    if not (run := wording.device_run(case, findings)):
        return {}
    inputs = (file for file in case.files if safe_name(file.name) and file.name != SCRIPT)
    return {SCRIPT: run.script, **{file.name: file.blob for file in inputs}}


def write_files(files: Mapping[str, str | Blob], blobs: BlobStore, out: Path) -> None:
    for name, content in files.items():
        path = out / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content, encoding="utf-8", errors="replace")
            else:
                shutil.copyfile(blobs.path(content), path)
        except OSError as error:
            with suppress(OSError):
                path.unlink()  # Half a script would pass for a whole one.
            raise BadInput(f"--out cannot hold {path}: {error.strerror}.") from error


def _log_name(run: Run) -> str:
    return f"logs/{_slug(run.version)}-{_slug(run.target)}.log"


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+]+", "-", text).strip("-")[:100]
