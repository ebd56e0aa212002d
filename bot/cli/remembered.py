"""The cases that were reproduced on this command line. `review` and `compare` run them again."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from workers.model.case import Case
from workers.model.findings import Findings
from workers.model.value import Value

FOLDER = "cases"
MOST_CASES = 200


class RememberedCase(Value):
    name: str
    """`owner/repo#N`, or the end of the report's path."""
    case: Case
    findings: Findings


def remember(home: Path, remembered: RememberedCase) -> None:
    """It replaces an earlier case of its name. A home that is not writable costs only that."""
    digest = hashlib.sha256(remembered.name.encode(errors="replace")).hexdigest()
    file = home / FOLDER / f"{digest[:16]}.json"
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_text(remembered.model_dump_json(), encoding="utf-8")
        for old in _newest_first(home)[MOST_CASES:]:
            old.unlink()


def recall(home: Path) -> list[RememberedCase]:
    """The newest first."""
    cases = []
    for file in _newest_first(home):
        with suppress(OSError, ValidationError):  # Another process may be writing it.
            cases.append(RememberedCase.model_validate_json(file.read_bytes()))
    return cases


def _newest_first(home: Path) -> list[Path]:
    return sorted((home / FOLDER).glob("*.json"), key=lambda file: -file.stat().st_mtime_ns)
