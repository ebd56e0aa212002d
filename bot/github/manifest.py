"""The GitHub App that the bot needs, with the least permissions."""

from urllib.parse import quote, urlencode

PERMISSIONS = {"issues": "write", "metadata": "read", "pull_requests": "write"}
EVENTS = ["issues", "issue_comment"]
"""The bot cannot do without these. An installation may lack what only reviews need."""
_ALL_EVENTS = [*EVENTS, "pull_request", "repository"]


def manifest(name: str, public_url: str, public: bool = True) -> dict[str, object]:
    """A private App can be installed only on its owner's account."""
    return {
        "name": name,
        "url": public_url,
        "description": "Reproduces, bisects and minimizes Apache TVM bug reports.",
        "public": public,
        "hook_attributes": {"url": f"{public_url}/webhook", "active": True},
        "default_permissions": PERMISSIONS,
        "default_events": _ALL_EVENTS,
    }


def registration_url(
    name: str, public_url: str, organization: str | None, public: bool = True
) -> str:
    """GitHub's form for a new App, filled in as the manifest says."""
    owner = f"/organizations/{quote(organization, safe='')}" if organization else ""
    fields = {
        "name": name,
        "url": public_url,
        "public": str(public).lower(),
        "webhook_active": "true",
        "webhook_url": f"{public_url}/webhook",
        "events[]": _ALL_EVENTS,
        **PERMISSIONS,
    }
    return f"https://github.com{owner}/settings/apps/new?{urlencode(fields, doseq=True)}"
