"""The files that an investigation yields, named alike in `--out` and on its page."""

import re

from bot import wording
from bot.downloads.archives import safe_name
from repro_templates.formats import FORMATS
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


def artifacts(findings: Findings) -> dict[str, str | Blob]:
    """Text or stored content, by relative path."""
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


def downloads(case: Case, findings: Findings) -> dict[str, str | Blob]:
    """The artifacts, and where only a device can decide, the script for it and its files."""
    files = artifacts(findings)
    if not (run := wording.device_run(case, findings)):
        return files
    inputs = {file.name: file.blob for file in case.files if safe_name(file.name)}
    ours: dict[str, str | Blob] = {SCRIPT: run.script, **files}
    return {SCRIPT: run.script, **inputs, **ours}


def _log_name(run: Run) -> str:
    return f"logs/{_slug(run.version)}-{_slug(run.target)}.log"


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+]+", "-", text).strip("-")[:100]
