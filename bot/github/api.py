"""One request, judged by its status and headers.

PyGithub's objects take a 307 for success, miss a 429 and fetch absent attributes one by one, so
the bot uses its Requester directly.
"""

import json
import re
import threading
import time
from collections.abc import Iterator
from typing import Any

import requests
from github import Auth, Github

from bot.github.errors import Absent, Denied, Forbidden, GitHubDown, Gone, RateLimited
from bot.settings import Settings
from workers.errors import Fault

API_VERSION = "2022-11-28"


class _Pace:
    """PyGithub spaces the writes of one client, and an App has a client for each repository."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._last = float("-inf")

    def wait(self, seconds: float) -> None:
        with self._turn:
            time.sleep(max(0, self._last + seconds - time.monotonic()))
            self._last = time.monotonic()


_writes = _Pace()


class Api:
    """Not thread-safe."""

    def __init__(self, settings: Settings, auth: Auth.Auth | None) -> None:
        self._base, self._write_seconds = settings.github_api_url, settings.write_seconds
        self._requester = Github(
            base_url=self._base,
            auth=auth,
            retry=None,
            user_agent="tvm-repro",
            api_version=API_VERSION,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self._last_headers: dict[str, str] = {}

    @property
    def remaining(self) -> int | None:
        """Requests left in this hour, as of the last answer."""
        left = self._last_headers.get("x-ratelimit-remaining", "")
        return int(left) if left.isdecimal() else None

    @property
    def scopes(self) -> list[str] | None:
        """A classic token's, as of the last answer."""
        listed = self._last_headers.get("x-oauth-scopes")
        return None if listed is None else listed.replace(",", " ").split()

    def call(self, verb: str, path: str, body: object = None) -> Any:
        return self._exchange(verb, path, body)[1]

    def location(self, path: str) -> str:
        """The signed address to which GitHub redirects a download."""
        status, headers, _ = self._send("GET", path, None, None)
        if status != 302:
            raise _failure(f"GET {path}", status, headers, "")
        return str(headers["location"])

    def pages(self, path: str, **parameters: str) -> Iterator[Any]:
        url: str | None = path
        query: dict[str, str] | None = {"per_page": "100", **parameters}
        while url:
            headers, items = self._exchange("GET", url, query=query)
            yield from items
            link = re.search(r'<([^>]+)>;\s*rel="next"', headers.get("link", ""))
            url, query = link and link[1], None

    def _exchange(
        self, verb: str, url: str, body: object = None, query: dict[str, str] | None = None
    ) -> tuple[dict[str, Any], Any]:
        status, headers, output = self._send(verb, url, body, query)
        if status == 307:
            status, headers, output = self._send(verb, headers["location"], body, None)
        self._last_headers = headers
        try:
            data = json.loads(output) if output else None
        except ValueError:
            data = None
            if status < 300:
                raise GitHubDown(f"{self._base} did not answer with JSON.") from None
        if status >= 300:
            raise _failure(f"{verb} {url}", status, headers, _message(data))
        return headers, data

    def _send(
        self, verb: str, url: str, body: object, query: dict[str, str] | None
    ) -> tuple[int, dict[str, Any], str]:
        if verb != "GET":
            _writes.wait(self._write_seconds)
        try:
            return self._requester.requestJson(verb, url, query, input=body)
        except (requests.RequestException, RuntimeError) as error:
            raise GitHubDown(
                f"GitHub could not be reached at {self._base} ({type(error).__name__})."
            ) from error


def _message(data: Any) -> str:
    """A 422 says only "Validation Failed", and has its cause among `errors`."""
    match data:
        case {"message": message, "errors": list(errors)}:
            causes = (each.get("message") if isinstance(each, dict) else each for each in errors)
            return ": ".join(map(str, filter(None, (message, *causes))))
        case {"message": message}:
            return str(message)
    return ""


def _failure(request: str, status: int, headers: dict[str, Any], message: str) -> Exception:
    said = f"GitHub answered {request} with {status} {message}".strip()
    lowered = message.lower()
    spent = headers.get("x-ratelimit-remaining") == "0"
    if (
        status == 429
        or (status == 403 and (spent or "retry-after" in headers or "rate limit" in lowered))
        or (status == 422 and "too quickly" in lowered)
    ):
        if headers.get("retry-after", "").isdigit():
            return RateLimited(float(headers["retry-after"]))
        if spent and "x-ratelimit-reset" in headers:
            return RateLimited(max(1, float(headers["x-ratelimit-reset"]) - time.time()))
        return RateLimited(None)
    if status >= 500:
        return GitHubDown(said)
    if status == 410 and "version" in lowered:
        return Denied(f"{said}. API version {API_VERSION} is retired: upgrade tvm-repro.")
    if status == 404 or (status == 410 and "deleted" in lowered):
        return Absent(said)
    # A repository that has turned its issues off answers 410 too.
    if status == 410 or (status == 403 and re.search("locked|archived", lowered)):
        return Gone(said)
    if status == 422 and "permission" in lowered:  # Such as to create a label.
        return Forbidden(said)
    if status in (401, 403):
        return (Forbidden if status == 403 else Denied)(
            f"{said}. Check TVM_REPRO_GITHUB_TOKEN, or TVM_REPRO_GITHUB_APP_ID and "
            "TVM_REPRO_GITHUB_APP_KEY; the bot needs Issues: write and Metadata: read."
        )
    return Fault(said)
