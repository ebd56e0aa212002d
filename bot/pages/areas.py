"""Open bugs by the file of TVM that they lie in, and the regression tests of one such area."""

import re
import tempfile
import zipfile
from contextlib import suppress
from typing import IO

from bot.artifacts import artifacts
from bot.store import Store
from bot.store.facets import AREA, NOT_LOCATED
from bot.store.tables import Investigation
from workers.blobs import BlobStore
from workers.errors import Fault

MOST_BUGS = 1000
_CONFTEST = '''"""Each test opens its data in its own folder."""

import pytest


@pytest.fixture(autouse=True)
def in_its_folder(request, monkeypatch):
    monkeypatch.chdir(request.path.parent)
'''


def open_bugs(store: Store, area: str) -> list[Investigation]:
    return store.search(facets={AREA: area}, limit=MOST_BUGS, is_open=True)


def by_area(store: Store) -> list[tuple[str, list[Investigation]]]:
    """The fullest first."""
    groups = ((area, open_bugs(store, area)) for area in store.facet_values(AREA))
    filled = [(area, rows) for area, rows in groups if rows]
    return sorted(filled, key=lambda group: (group[0] == NOT_LOCATED, -len(group[1])))


def with_tests(rows: list[Investigation]) -> list[Investigation]:
    minimized = ((row, row.findings and row.findings.minimized) for row in rows)
    return [row for row, small in minimized if small and small.script and small.regression_test]


def archive(rows: list[Investigation], blobs: BlobStore) -> IO[bytes]:
    """A zip in which pytest runs them all. A test whose data is no longer stored is left out."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("conftest.py", _CONFTEST)
        for row in rows:
            assert row.findings
            small, safe = row.findings.minimized, artifacts(row.findings)
            assert small
            name = re.sub(r"\W", "_", f"{row.repository}_{row.number}")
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
