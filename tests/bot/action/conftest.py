import itertools
import json
import os

import pytest

from bot.action.post import post
from bot.action.run import run
from tests.fakes.github.actions import ActionsGitHub
from tests.harness.history import history  # noqa: F401
from tests.harness.workflows import UNLIMITED_MB, load

JOBS = load("tvm-repro.yml")["jobs"]


@pytest.fixture
def site():
    with ActionsGitHub() as site:
        yield site


class Jobs:
    """The two commands in this process, with the workflow's permissions, in any order."""

    def __init__(self, site, folder, monkeypatch):
        self.site, self._folder, self._monkeypatch = site, folder, monkeypatch
        self._numbers = itertools.count()
        for name in [*os.environ]:
            if name.startswith(("TVM_REPRO_", "GITHUB_")) and name != "TVM_REPRO_CACHE":
                monkeypatch.delenv(name)
        monkeypatch.setenv("GITHUB_API_URL", site.url)
        monkeypatch.setenv("GITHUB_REPOSITORY", site.repository)
        self.set(home=folder / "home", tvm_git="", fetch=False, write_seconds=0, retry_seconds=0.01)
        self.set(cache_mb=UNLIMITED_MB)

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(f"TVM_REPRO_{name.upper()}", str(value))

    def start(self, event=None):
        """The folder of a new workflow run, for this event or else for the newest."""
        name, payload = event or self.site.hooks[-1]
        folder = self._folder / f"{next(self._numbers)}.{name}"
        (folder / "result").mkdir(parents=True)
        (folder / "event.json").write_text(json.dumps(payload))
        self.newest = folder / "result"
        return self.newest

    def run(self, event=None):
        result = self.start(event)
        self._enter("run", result)
        run(result, print)
        return result

    def post(self, result):
        self._enter("post", result)
        post(result, print)

    def both(self, event=None):
        self.post(self.run(event))

    def _enter(self, job, result):
        self._monkeypatch.setenv("GITHUB_TOKEN", self.site.job_token(JOBS[job]["permissions"]))
        self._monkeypatch.setenv("GITHUB_EVENT_NAME", result.parent.suffix[1:])
        self._monkeypatch.setenv("GITHUB_EVENT_PATH", str(result.parent / "event.json"))


@pytest.fixture
def jobs(site, tmp_path, monkeypatch):
    return Jobs(site, tmp_path, monkeypatch)
