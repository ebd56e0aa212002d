"""The result for programs: `--json` and `--out`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from bot import comment
from bot.artifacts import (
    MODEL,
    MODELS,
    SCRIPT,
    TEST,
    TEST_PATCH,
    artifacts,
    downloads,
    folder_of,
    write_files,
)
from bot.report_parts import parts_of, whole_runs
from workers.blobs import BlobStore
from workers.errors import BadInput
from workers.model.case import Case
from workers.model.findings import Findings, Run, Verdict
from workers.model.value import Value

COMMENT = "comment.md"


def as_object(case: Case, findings: Findings) -> dict[str, object]:
    """With several bugs, the keys that describe one bug are those of the first part."""
    parts = parts_of(findings)
    bugs = [_of_bug(part.findings, folder_of(number)) for number, part in enumerate(parts, 1)]
    # A tool may want to know where to look, even if nothing shows that the fault is TVM's.
    for bug, whole in zip(bugs, [p.findings for p in findings.parts] or [findings], strict=True):
        bug["locations"] = [_plain(place) for place in whole.locations]
    return bugs[0] | {
        "runs": _runs(whole_runs(findings)),
        "parts": [
            {"what": part.what or case.title, **bug} for part, bug in zip(parts, bugs, strict=True)
        ],
        "tried": [_plain(change) for change in findings.tried],
        "comment": _comment(case, findings),
    }


def _of_bug(findings: Findings, folder: str) -> dict[str, object]:
    bisection = findings.bisection
    paths = {name: folder + name for name in artifacts(findings)}
    details = _plain(
        findings,
        culprit={"before", "after"},
        minimized={"script", "regression_test", "test_patch", "model", "files"},
        runs=True,
    )
    minimized = None
    if SCRIPT in paths:
        minimized = {"script": paths[SCRIPT], "model": paths.get(MODEL), **details["minimized"]}
    return {
        **{key: details[key] for key in ("verdict", "witness", "target")},
        "runs": _runs(findings.runs),
        "boundary": details["boundary"],
        "commit": bisection.commit.sha if bisection and bisection.commit else None,
        "suspects": [suspect.commit.sha for suspect in bisection.suspects] if bisection else [],
        "guilty_pass": findings.culprit.pass_name if findings.culprit else None,
        "conditions": (details["diagnosis"] or {}).get("conditions", []),
        "minimized": minimized,
        "regression_test": paths.get(TEST),
        "regression_patch": paths.get(TEST_PATCH),
        **{key: details[key] for key in ("reasons", "notes", "culprit", "bisection", "diagnosis")},
    }


def _runs(runs: Sequence[Run]) -> list[object]:
    return [_plain(run, log=True) for run in runs]


def _plain(value: Value, **excluded: Any) -> Any:
    """The value as JSON data. Unlike in its stored form, each sentence is a plain string."""
    return to_jsonable_python(value.model_dump(exclude=excluded))


def prepare_folder(out: Path, inputs: list[Path]) -> None:
    """Make the folder. Raises BadInput if it cannot be written or would overwrite an input."""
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
    write_files({**downloads(case, findings), COMMENT: _comment(case, findings)}, blobs, out)


def _comment(case: Case, findings: Findings) -> str:
    """The comment, or nothing if the bot would stay silent."""
    return "" if findings.verdict == Verdict.NOT_A_BUG_REPORT else comment.render(case, findings)
