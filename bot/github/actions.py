"""Workflow runs and their artifacts."""

import hashlib
from pathlib import Path

import requests

from bot.github.api import Api
from bot.github.errors import GitHubDown
from workers.model.value import Value

_SECONDS = 60


class WorkflowRun(Value):
    id: int
    event: str
    head_sha: str


class Artifact(Value):
    id: int
    name: str
    size_in_bytes: int
    expired: bool
    digest: str | None = None


class Workflows:
    """Those of one repository. Reading them takes the permission Actions: read."""

    def __init__(self, api: Api, repository: str) -> None:
        self._api, self._path = api, f"/repos/{repository}"

    def runs(self, commit: str) -> list[WorkflowRun]:
        """The runs that this commit started, newest first."""
        found = self._api.call("GET", f"{self._path}/actions/runs?head_sha={commit}&per_page=100")
        return [WorkflowRun.model_validate(run) for run in found["workflow_runs"]]

    def artifacts(self, run: WorkflowRun) -> list[Artifact]:
        found = self._api.call("GET", f"{self._path}/actions/runs/{run.id}/artifacts?per_page=100")
        return [Artifact.model_validate(artifact) for artifact in found["artifacts"]]

    def parents(self, commit: str) -> list[str]:
        """GitHub also knows the merge commits that it makes for the runs of a pull request."""
        found = self._api.call("GET", f"{self._path}/commits/{commit}")
        return [parent["sha"] for parent in found["parents"]]

    def download(self, artifact: Artifact, file: Path) -> None:
        url = self._api.location(f"{self._path}/actions/artifacts/{artifact.id}/zip")
        digest = hashlib.sha256()
        try:
            # The address is signed and on another host, so it gets no token and is never logged.
            with requests.get(url, stream=True, timeout=_SECONDS) as answer, file.open("wb") as out:
                answer.raise_for_status()
                for chunk in answer.iter_content(1 << 20):
                    digest.update(chunk)
                    out.write(chunk)
        except requests.RequestException as error:
            raise GitHubDown(f"An artifact did not download ({type(error).__name__}).") from None
        if artifact.digest and artifact.digest != f"sha256:{digest.hexdigest()}":
            raise GitHubDown("An artifact does not have the digest that GitHub gives for it.")
