"""A report of `tests/cases`, ready to be given to `tvm-repro` or to be run by hand."""

import json
from pathlib import Path
from typing import Any

from benchmarks.timing import Timed, timed
from bot.downloads import Downloader
from bot.intake import read_file
from tests.harness.reports import CASES, case_links
from workers.blobs import BlobStore
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments


class Report:
    """Its script and files are written into the folder."""

    def __init__(self, name: str, folder: Path) -> None:
        self.folder, self._settings = folder, WorkerSettings(home=folder / "home")
        blobs, path = BlobStore(self._settings), CASES / name / "issue.md"
        self.expected = json.loads(path.with_name("expected.json").read_text())
        links = case_links(name)
        case = read_file(path, Downloader(blobs, links=links, fetch=False))
        (folder / "script.py").write_text(case.programs[0].source)
        for file in case.files:
            (folder / file.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / file.name).write_bytes(blobs.path(file.blob).read_bytes())
        self._argv = case.programs[0].argv
        self._source = [str(path), *(f"--link={url}={file}" for url, file in links.items())]

    def by_hand(self, version: str | None = None) -> Timed:
        """A cold run, by default on the newest release that fails."""
        failing = [each for each, seen in self.expected["versions"].items() if seen == "reproduced"]
        tvm = Environments(self._settings, Catalog(self._settings)).ensure(version or failing[-1])
        return timed([tvm.python, "script.py", *self._argv], self.folder)

    def given_to(self, command: Path, verb: str, *options: str) -> tuple[Timed, dict[str, Any]]:
        """The time, and the answer as JSON."""
        words = [verb, *self._source, *options, "--no-fetch", "--json"]
        used = timed([command, *words], self.folder, history=True)
        return used, json.loads((self.folder / "output.txt").read_text())
