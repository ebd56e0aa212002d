"""The folder that travels from the first job to the second. Whoever reads it trusts nothing."""

from pathlib import Path

from pydantic import Field

from workers.model.case import Case
from workers.model.changes import Review
from workers.model.findings import Findings
from workers.model.value import Value

LARGEST = 32 << 20


class Result(Value):
    """It is saved after every stage, so that a run which is cut short leaves what it has found."""

    task: str = ""
    """The key of the task. It is empty if the thread called for none."""
    finished: bool = False
    releases: tuple[str, ...] = ()
    """The default matrix, as the first job saw it."""
    fingerprint: str = Field("", pattern=r"^([0-9a-f]{64})?$")
    """That of the reporter's own Case."""
    case: Case | None = None
    findings: Findings | None = None
    """A finished result has none if the finding that is posted still stands."""
    after: dict[int, Findings] = {}
    """The Findings after each command's stage, by the id of its comment."""
    problems: dict[int, str] = {}
    """The reason why a command could not be carried out, by the id of its comment."""
    review: Review | None = None


def result_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.json"


def write_result(folder: Path, name: str, result: Result) -> None:
    partial = folder / f"{name}.part"
    partial.write_text(result.model_dump_json(), encoding="utf-8")
    partial.replace(result_file(folder, name))


def read_result(folder: Path, name: str) -> Result | None:
    """None if there is none. Raises ValueError if it is not a valid one."""
    file = result_file(folder, name)
    if not file.exists():
        return None
    if file.is_symlink() or not file.is_file() or file.stat().st_size > LARGEST:
        raise ValueError("it is not a plain file of a reasonable size")
    return Result.model_validate_json(file.read_bytes())
