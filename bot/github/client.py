"""Issues, comments, reactions, labels and roles; as an App, with a token, or anonymously."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

from github import Auth

from bot.github.api import Api
from bot.github.app import App
from bot.github.errors import Absent, Denied, GitHubDown, Gone
from bot.github.values import Comment, Issue, Repository, text_of
from bot.settings import Settings
from workers.model.changes import PullRequest

MAINTAINER_ROLES = ("triage", "write", "maintain", "admin")
NAME_SECONDS = 120
"""How long a name is trusted: after a rename, another repository can take it."""


class GitHub:
    """Not thread-safe: make one for each thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.app = App(settings) if settings.github_app_id or settings.github_app_key else None
        token = settings.github_token and settings.github_token.get_secret_value().strip()
        if token and not re.fullmatch(r"[!-~]+", token):
            raise Denied("TVM_REPRO_GITHUB_TOKEN holds spaces or other stray characters.")
        self.api = Api(settings, Auth.Token(token) if token else None)
        """The one last used."""
        self._repositories: dict[str, Repository] = {}
        self._forget_at = 0.0

    @cached_property
    def login(self) -> str:
        if self.app:
            return f"{self.app.describe()['slug']}[bot]"
        return self._settings.github_login or str(self.api.call("GET", "/user")["login"])

    def repository(self, name: str, *, fresh: bool = False) -> Repository:
        if fresh or time.monotonic() > self._forget_at:
            self._repositories.clear()
            self._forget_at = time.monotonic() + NAME_SECONDS
        if name not in self._repositories:
            asked_at = time.time()
            try:
                data = self._call(name, "GET", "")
            except Gone:
                raise Gone(
                    f"GitHub shows no repository {name}. A private one needs a token that can "
                    "read it, in TVM_REPRO_GITHUB_TOKEN."
                ) from None
            self._repositories[name] = Repository(
                id=data["id"], name=data["full_name"], private=data["private"], read_at=asked_at
            )
        return self._repositories[name]

    def issue(self, name: str, number: int, *, pull_request: bool = False) -> Issue:
        """Only with `pull_request` may the number be one's."""
        repository = self.repository(name)
        try:
            data = self._call(name, "GET", f"/issues/{number}")
        except Absent as error:
            raise Absent(f"{name}#{number} does not exist, or was deleted ({error}).") from None
        # A 301 is followed unseen. The repository's id tells a rename from a transfer.
        found_in = "/".join(data["repository_url"].split("/")[-2:])
        if found_in.lower() != repository.name.lower():
            renamed = self.repository(name, fresh=True)
            repository = renamed if renamed.id == repository.id else repository
        if (found_in.lower(), data["number"]) != (repository.name.lower(), number):
            raise Absent(f"{name}#{number} was transferred to {found_in}#{data['number']}.")
        if data.get("pull_request") and not pull_request:
            raise Gone(f"{name}#{number} is a pull request, not an issue.")
        return Issue.from_api(repository, data)

    def issues(
        self,
        name: str,
        *,
        state: str = "open",
        label: str = "",
        since: float | None = None,
        pull_requests: bool = False,
    ) -> Iterator[Issue]:
        """Newest first, or with `since` most recently changed first."""
        repository, query = self.repository(name), {"state": state}
        if label:
            query["labels"] = label
        if since is not None:
            moment = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            query |= {"since": moment, "sort": "updated"}
        for data in self._list(name, "/issues", **query):
            if pull_requests or not data.get("pull_request"):
                yield Issue.from_api(repository, data)

    def pull_request(self, name: str, number: int) -> PullRequest:
        """A private repository's has no address to fetch from, as workers hold no credential."""
        data = self._call(name, "GET", f"/pulls/{number}")
        base = data["base"]
        return PullRequest(
            repository=base["repo"]["full_name"],
            number=number,
            head=data["head"]["sha"],
            base_branch=base["ref"],
            description=text_of(data["body"]),
            clone_url="" if base["repo"]["private"] else base["repo"]["clone_url"],
        )

    def pull_requests_at(self, name: str, branch: str, head: str) -> list[int]:
        """The open ones from this `owner:branch`, if that commit is still their head."""
        found = self._list(name, "/pulls", head=branch)
        return [data["number"] for data in found if data["head"]["sha"] == head]

    def create_issue(self, name: str, title: str, body: str) -> Issue:
        data = self._call(name, "POST", "/issues", {"title": title, "body": body})
        return Issue.from_api(self.repository(name), data)

    def comments(self, issue: Issue) -> list[Comment]:
        found = self._list(issue.repository, f"/issues/{issue.number}/comments")
        return [Comment.from_api(data) for data in found]

    def create_comment(self, issue: Issue, body: str) -> None:
        self._write_comment(issue, "POST", f"/issues/{issue.number}/comments", body)

    def edit_comment(self, issue: Issue, comment_id: int, body: str) -> None:
        self._write_comment(issue, "PATCH", f"/issues/comments/{comment_id}", body)

    def react(self, repository: str, comment_id: int, content: str) -> None:
        path = f"/issues/comments/{comment_id}/reactions"
        self._call(repository, "POST", path, {"content": content})

    def labels(self, repository: str) -> list[str]:
        return [data["name"] for data in self._list(repository, "/labels")]

    def add_label(self, issue: Issue, label: str) -> None:
        self._call(issue.repository, "POST", f"/issues/{issue.number}/labels", {"labels": [label]})

    def remove_label(self, issue: Issue, label: str) -> None:
        with suppress(Gone):
            path = f"/issues/{issue.number}/labels/{quote(label, safe='')}"
            self._call(issue.repository, "DELETE", path)

    def is_maintainer(self, repository: str, login: str) -> bool:
        """Listed by the operator, or triage or higher. Raises Forbidden if roles are hidden."""
        listed = {name.lower().removeprefix("@") for name in self._settings.maintainers}
        return login.lower() in listed or self.has_role(repository, login)

    def has_role(self, repository: str, login: str) -> bool:
        """A custom role counts if it is built on write access. Asking takes push access."""
        data = self._call(repository, "GET", f"/collaborators/{quote(login, safe='')}/permission")
        return data.get("role_name") in MAINTAINER_ROLES or data["permission"] in MAINTAINER_ROLES

    def _write_comment(self, issue: Issue, verb: str, path: str, body: str) -> None:
        if "id" not in (self._call(issue.repository, verb, path, {"body": body}) or {}):
            raise GitHubDown("GitHub did not confirm the comment.")

    def _call(self, name: str, verb: str, path: str, body: object = None) -> Any:
        return self._as_installed(name, lambda: self.api.call(verb, f"/repos/{name}{path}", body))

    def _list(self, name: str, path: str, **query: str) -> Any:
        url = f"/repos/{name}{path}"
        return self._as_installed(name, lambda: list(self.api.pages(url, **query)))

    def _as_installed(self, name: str, request: Callable[[], Any]) -> Any:
        if not self.app:
            return request()
        self.api = self.app.api_for(name)
        try:
            return request()
        except Denied:
            # The token may have been revoked early, or granted before a permission was.
            self.app.forget_token(name)
            self.api = self.app.api_for(name)
            return request()
