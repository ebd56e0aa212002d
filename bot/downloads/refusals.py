"""What a host's refusal means: a link that is no good, or a host that is away for now."""

import requests

from bot.downloads import hosts
from bot.downloads.limits import Unavailable

_BAD_LINK = {
    401: "it is private or missing, or needs a login",
    403: "it is private, or needs a login",
    404: "the link is dead or private",
    410: "the link is dead",
}


class HostAway(Exception):
    """It says nothing about the link, so the download is tried again."""

    def __init__(self, cause: str, seconds: float = 0) -> None:
        super().__init__(cause)
        self.seconds = seconds
        """How long the host asked us to wait."""


def refusal(link: str, response: requests.Response) -> Exception:
    status = response.status_code
    wait = response.headers.get("Retry-After", "")
    seconds = float(wait) if wait.isdecimal() else 0
    if status == 429 or (status == 403 and _is_rate_limit(response)):
        return HostAway(f"it is limiting downloads, HTTP {status}", seconds)
    if status >= 500 or status == 408:
        return HostAway(f"HTTP {status}", seconds)
    if status in (401, 403, 404) and hosts.is_attachment(link):
        return Unavailable(
            f"it was deleted, or it is attached in a private repository, whose attachments only a "
            f"signed-in person can download (HTTP {status})",
            "paste a script that builds the model, or give a public link to the file",
        )
    return Unavailable(f"{_BAD_LINK.get(status, 'its host refused it')} (HTTP {status})")


def _is_rate_limit(response: requests.Response) -> bool:
    return (
        "Retry-After" in response.headers
        or response.headers.get("X-RateLimit-Remaining") == "0"
        or b"rate limit" in next(response.iter_content(4096), b"").lower()
    )
