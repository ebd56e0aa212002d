"""What GitHub Actions tells a job: the event, the token, and where the API is."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from bot import commands
from bot.github.client import GitHub
from bot.github.errors import Forbidden
from bot.settings import Settings
from workers.errors import BadInput
from workers.model.value import Value

ACTIONS_LOGIN = "github-actions[bot]"
SCHEDULED = ("schedule", "workflow_dispatch")
_STARTING = ("opened", "edited", "reopened")


class Event(Value):
    """Which threads to look at. Their text is always read from GitHub, since events come late."""

    repository: str
    scheduled: bool = False
    number: int | None = None
    """The issue or pull request that the event names."""
    head: str = ""
    """The commit of a workflow run, which names no pull request if that comes from a fork."""
    branch: str = ""
    """The branch of that commit, as `owner:name`."""
    comment_id: int | None = None
    """A comment that has just been written."""
    starts: bool = False
    """The event calls for work by itself, with no command."""
    run_url: str | None = None
    """The page of this workflow run, which has the summary and the files."""


def read_event() -> Event:
    name, path = _variable("GITHUB_EVENT_NAME"), _variable("GITHUB_EVENT_PATH")
    repository = _variable("GITHUB_REPOSITORY")
    server, run_id = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_RUN_ID")
    run_url = f"{server}/{repository}/actions/runs/{run_id}" if server and run_id else None
    try:
        fields = _interpret(name, json.loads(Path(path).read_bytes()))
        return Event(repository=repository, run_url=run_url, **fields)
    except OSError as error:
        raise BadInput(f"GITHUB_EVENT_PATH cannot be read: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BadInput(f"GITHUB_EVENT_PATH does not hold the JSON of a {name} event.") from None


def connect() -> tuple[Settings, GitHub]:
    """The settings and a client, with the job's own token and API."""
    token = SecretStr(_variable("GITHUB_TOKEN"))
    settings = Settings(github_token=token, github_api_url=_variable("GITHUB_API_URL"))
    github = GitHub(settings)
    try:
        login = github.login
    except Forbidden:  # A workflow's own token may not ask whose it is.
        login = ACTIONS_LOGIN
    github.login = login
    return settings, github


def _interpret(name: str, payload: dict[str, Any]) -> dict[str, Any]:
    if name in SCHEDULED:
        return {"scheduled": True}
    if name == "issues":
        return {"number": payload["issue"]["number"], "starts": payload["action"] in _STARTING}
    if name == "issue_comment":
        issue, comment = payload["issue"], payload["comment"]
        by_reporter = _login(comment) == _login(issue) and not issue.get("pull_request")
        return {
            "number": issue["number"],
            "comment_id": comment["id"] if payload["action"] == "created" else None,
            # What a reporter adds in a comment is a part of the report.
            "starts": by_reporter and not commands.parse(comment["body"]),
        }
    if name == "pull_request":
        return {"number": payload["pull_request"]["number"], "starts": True}
    if name == "workflow_run":
        run = payload["workflow_run"]
        if run["event"] != "pull_request" or not run["head_repository"]:
            return {}
        owner = run["head_repository"]["full_name"].partition("/")[0]
        return {"head": run["head_sha"], "branch": f"{owner}:{run['head_branch']}", "starts": True}
    raise BadInput(
        f"The bot does not act on {name} events. It takes issues, issue_comment, pull_request, "
        "workflow_run, schedule and workflow_dispatch."
    )


def _login(item: dict[str, Any]) -> str:
    return str((item.get("user") or {}).get("login"))


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise BadInput(f"{name} is not set. This command runs in the workflow of docs/actions.md.")
    return value
