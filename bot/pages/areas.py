"""Open bugs by the file of TVM that they lie in, and the regression tests of one such area."""

import re
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from bot.artifacts import TEST, artifacts
from bot.report_parts import parts_of
from bot.store import Store
from bot.store.facets import AREA, NOT_LOCATED, area_of
from bot.store.tables import Investigation
from workers.blobs import BlobStore
from workers.errors import Fault
from workers.model.findings import ReportPart

MOST_BUGS = 1000
_CONFTEST = '''"""Each test opens its data in its own folder."""

import pytest


@pytest.fixture(autouse=True)
def in_its_folder(request, monkeypatch):
    monkeypatch.chdir(request.path.parent)
'''


@dataclass(frozen=True)
class OpenBug:
    """An open issue, or one part of it if it holds several bugs."""

    row: Investigation
    part: ReportPart
    number: int
    """Of the part, counted from 1."""


def open_bugs(store: Store, area: str) -> list[OpenBug]:
    return [
        OpenBug(row, part, number)
        for row in store.search(facets={AREA: area}, limit=MOST_BUGS, is_open=True)
        if row.findings
        for number, part in enumerate(parts_of(row.findings), 1)
        if area_of(part.findings) == area
    ]


def by_area(store: Store) -> list[tuple[str, list[OpenBug]]]:
    """Each area with its open bugs. The area with the most comes first."""
    groups = ((area, open_bugs(store, area)) for area in store.facet_values(AREA))
    filled = [(area, bugs) for area, bugs in groups if bugs]
    return sorted(filled, key=lambda group: (group[0] == NOT_LOCATED, -len(group[1])))


def with_tests(bugs: list[OpenBug]) -> list[OpenBug]:
    return [bug for bug in bugs if TEST in artifacts(bug.part.findings)]


def archive(bugs: list[OpenBug], blobs: BlobStore) -> IO[bytes]:
    """A zip of their tests, ready for pytest. A test whose data is no longer stored is left out."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("conftest.py", _CONFTEST)
        for bug in bugs:
            small, safe = bug.part.findings.minimized, artifacts(bug.part.findings)
            assert small
            name = re.sub(r"\W", "_", f"{bug.row.repository}_{bug.row.number}")
            name += f"_part{bug.number}" if bug.number > 1 else ""
            with suppress(Fault):
                data = {
                    path: blobs.path(blob) for path, blob in small.files.items() if path in safe
                }
                test = (small.regression_test or "").encode(errors="replace")
                zipped.writestr(f"{name}/test_{name}.py", test)
                for path, stored in data.items():
                    zipped.write(stored, f"{name}/{path}")
    file.seek(0)
    return file
