"""A fake GitHub that also has workflow runs, their artifacts, and the tokens of their jobs."""

import hashlib
import time
import uuid
from dataclasses import dataclass, field

from tests.fakes.github import shapes
from tests.fakes.github.routes import REPO, route
from tests.fakes.github.site import FakeGitHub
from tests.fakes.github.state import Answer, Refusal


@dataclass
class Run:
    id: int
    event: str
    head_sha: str
    artifacts: dict[str, bytes] = field(default_factory=dict)


class _Events(list):
    def fire(self, name, payload):
        if payload["sender"]["type"] != "Bot":  # What a job's token does starts no workflow.
            self.append((name, payload))


class ActionsGitHub(FakeGitHub):
    """`hooks` is a list of the events that would start a workflow."""

    app_slug = "github-actions"

    def __init__(self, repository="example/tvm"):
        super().__init__(repository)
        self.hooks = _Events()
        self.runs = []
        self.parents = {}
        """Of the merge commits that GitHub has made."""

    def job_token(self, permissions):
        """Jobs run one at a time here, so a new token ends the last one."""
        token = f"ghs_{uuid.uuid4().hex}"
        self.installation_tokens = {token: time.time() + 3600}
        self.permissions = {name.replace("-", "_"): level for name, level in permissions.items()}
        return token

    def add_run(self, event, head_sha, **artifacts):
        self.runs.append(Run(len(self.runs) + 1, event, head_sha, artifacts))

    def open_elsewhere(self, title, body):
        return self._add_issue(self.repositories[1], title, body, "reporter")

    def artifact_ids(self):
        pairs = [(run, name) for run in self.runs for name in run.artifacts]
        return dict(enumerate(pairs, 1))


def _may_read_actions(site):
    if "actions" not in site.permissions:
        raise Refusal(403, "Resource not accessible by integration")


@route("POST", REPO + "/issues")
def create_issue(site, request, repo):
    issue = site._add_issue(repo, request.body["title"], request.body["body"], request.login)
    return Answer(201, shapes.issue(site.url, issue))


@route("GET", REPO + "/pulls")
def list_pull_requests(site, request, repo):
    """Every pull request comes from the branch `side` of its author's fork."""
    pulls = [
        shapes.pull_request(site.url, issue)
        for issue in site.issues.values()
        if issue.repository is repo and issue.pull_request and issue.state == "open"
        if request.query["head"] == f"{issue.author}:side"
    ]
    return Answer(200, pulls)


@route("GET", REPO + "/commits/{ref}")
def get_commit(site, request, repo, ref):
    for sha, parents in site.parents.items():
        if sha.startswith(ref):
            return Answer(200, {"sha": sha, "parents": [{"sha": each} for each in parents]})
    raise Refusal(422, f"No commit found for SHA: {ref}")


@route("GET", REPO + "/actions/runs")
def list_runs(site, request, repo):
    _may_read_actions(site)
    runs = [
        {"id": run.id, "event": run.event, "head_sha": run.head_sha}
        for run in reversed(site.runs)
        if run.head_sha == request.query["head_sha"]
    ]
    return Answer(200, {"total_count": len(runs), "workflow_runs": runs})


@route("GET", REPO + "/actions/runs/{run_id}/artifacts")
def list_artifacts(site, request, repo, run_id):
    _may_read_actions(site)
    artifacts = [
        {
            "id": number,
            "name": name,
            "size_in_bytes": len(run.artifacts[name]),
            "expired": False,
            "digest": f"sha256:{hashlib.sha256(run.artifacts[name]).hexdigest()}",
        }
        for number, (run, name) in site.artifact_ids().items()
        if run.id == int(run_id)
    ]
    return Answer(200, {"total_count": len(artifacts), "artifacts": artifacts})


@route("GET", REPO + "/actions/artifacts/{artifact_id}/zip")
def locate_artifact(site, request, repo, artifact_id):
    _may_read_actions(site)
    return Answer(302, None, {"Location": f"{site.url}/storage/{artifact_id}"})


@route("GET", "/storage/{artifact_id}")
def download_artifact(site, request, artifact_id):
    if request.authorization:
        raise Refusal(400, "This stands for another host, which must not get the token")
    run, name = site.artifact_ids()[int(artifact_id)]
    return Answer(200, run.artifacts[name])
