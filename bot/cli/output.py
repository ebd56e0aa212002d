"""The result for programs: `--json` and `--out`."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_jsonable_python

from bot import comment
from bot.artifacts import MODEL, MODELS, SCRIPT, TEST, TEST_PATCH, artifacts, downloads
from workers.blobs import BlobStore
from workers.errors import BadInput
from workers.model.case import Case
from workers.model.findings import Findings, Verdict

COMMENT = "comment.md"


def as_object(case: Case, findings: Findings) -> dict[str, object]:
    files, bisection = artifacts(findings), findings.bisection
    shown = findings.model_dump(  # not as JSON, in which a reason is more than its sentence
        exclude={
            "runs": {"__all__": {"log"}},
            "culprit": {"before", "after"},
            "minimized": {"script", "regression_test", "test_patch", "model", "files"},
        },
    )
    details = to_jsonable_python(shown)
    minimized = None
    if SCRIPT in files:
        minimized = {"script": SCRIPT, "model": MODEL if MODEL in files else None}
        minimized |= details["minimized"]
    return {
        **{key: details[key] for key in ("verdict", "target", "runs", "boundary")},
        "commit": bisection.commit.sha if bisection and bisection.commit else None,
        "suspects": [suspect.commit.sha for suspect in bisection.suspects] if bisection else [],
        "guilty_pass": findings.culprit.pass_name if findings.culprit else None,
        **{key: (details["diagnosis"] or {}).get(key, []) for key in ("locations", "conditions")},
        "minimized": minimized,
        "regression_test": TEST if TEST in files else None,
        "regression_patch": TEST_PATCH if TEST_PATCH in files else None,
        "comment": _comment(case, findings),
        **{
            key: details[key]
            for key in ("reasons", "notes", "culprit", "bisection", "tried", "diagnosis")
        },
    }


def prepare_folder(out: Path, inputs: list[Path]) -> None:
    """Refuse before the long work, and before anything is overwritten."""
    for name in (SCRIPT, *MODELS, TEST, TEST_PATCH, COMMENT):
        if any(path.resolve() == (out / name).resolve() for path in inputs):
            raise BadInput(f"--out would overwrite the input {out / name}. Name another folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=out, buffering=0) as trial:
            trial.write(b"room?")
    except OSError as error:
        raise BadInput(f"--out cannot be {out}: {error.strerror}.") from error


def save(case: Case, findings: Findings, blobs: BlobStore, out: Path) -> None:
    for name, content in {**downloads(case, findings), COMMENT: _comment(case, findings)}.items():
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


def _comment(case: Case, findings: Findings) -> str:
    """Empty where the bot would stay silent."""
    return "" if findings.verdict == Verdict.NOT_A_BUG_REPORT else comment.render(case, findings)
