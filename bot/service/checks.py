"""What must be right before a part starts. `doctor` shows the same checks."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bot.github import access
from bot.github.client import GitHub
from bot.github.errors import Denied
from bot.github.manifest import EVENTS
from bot.settings import Settings
from bot.store import Store, jobs
from bot.store.database import database_url, explained
from workers.errors import BadInput, Fault
from workers.queue.logs import redact
from workers.queue.tickets import Tickets
from workers.sandbox.exposure import refuse_exposure
from workers.versions.catalog import Catalog

ALL_PARTS = ("listener", "consumer", "scheduler")


class Check(NamedTuple):
    name: str
    problem: str | None
    """With its remedy."""
    detail: str = ""
    passing: bool = False
    """The problem may pass by itself, so the start goes ahead."""


def check_service(settings: Settings, parts: Collection[str] = ALL_PARTS) -> list[Check]:
    checks = []
    for name, probe in _probes(settings, parts):
        try:
            checks.append(Check(name, None, probe()))
        except (BadInput, Fault) as error:
            problem = redact(str(error), settings.secrets())
            checks.append(Check(name, problem, passing=isinstance(error, Fault)))
    return checks


def _probes(settings: Settings, parts: Collection[str]) -> Iterator[tuple[str, Callable[[], str]]]:
    yield "Repositories", partial(_repositories, settings)
    yield "Secrets", partial(_secrets, settings)
    yield "Database", partial(_database, settings)
    if "listener" in parts:
        yield "Webhook secret", partial(_secret, settings)
    if "consumer" in parts:
        yield "Redis", partial(_redis, settings)
        yield "Links", partial(_links, settings)
        yield "Matrix", partial(_matrix, settings)
    if "consumer" in parts or "scheduler" in parts:
        yield "GitHub", partial(_github, settings)
        yield "Commands", partial(access.check_commands, settings)
        yield "Token", partial(access.check_token, settings)
        yield "Labels", partial(access.check_labels, settings)
        yield "Posting", partial(_posting, settings)


def _repositories(settings: Settings) -> str:
    if not settings.repositories:
        raise BadInput("TVM_REPRO_REPOSITORIES is not set. List the owner/repo names to serve.")
    return ", ".join(settings.repositories)


def _secrets(settings: Settings) -> str:
    """A worker on this machine is not told where the bot's own secrets are."""
    database = {}
    with suppress(BadInput, OSError):  # A wrong address is the next check's.
        if settings.database_url and (url := database_url(settings)).drivername.startswith(
            "sqlite"
        ):
            database["TVM_REPRO_DATABASE_URL"] = Path(url.database or "")
    try:
        refuse_exposure(settings, also_secret=database)
    except Fault as error:
        raise BadInput(str(error)) from None
    return "no sandbox can read them"


def _secret(settings: Settings) -> str:
    if settings.polling:
        return "not needed for polling"
    if not settings.webhook_secret:
        raise BadInput(
            "TVM_REPRO_WEBHOOK_SECRET is not set. Set it to the secret of the webhook, or set "
            "TVM_REPRO_POLLING=true to work without one."
        )
    return "set"


def _database(settings: Settings) -> str:
    with explained(settings), closing(Store(settings)) as store, store.write():
        return store.engine.name


def _redis(settings: Settings) -> str:
    if not settings.broker_url:
        if not shutil.which("redis-server"):
            raise BadInput(
                "redis-server is not installed. Run `sudo apt-get install redis-server`, or set "
                "TVM_REPRO_BROKER_URL."
            )
        return "`serve` starts its own"
    Tickets(settings.broker_url).check()
    return "answers"


def _links(settings: Settings) -> str:
    for path in settings.links.values():
        if not path.is_file():
            raise BadInput(f"TVM_REPRO_LINKS names {path}, which is not a file.")
    return f"{len(settings.links)} served from local files"


def _matrix(settings: Settings) -> str:
    try:
        return ", ".join(release.version for release in Catalog(settings).default_matrix())
    except BadInput as error:
        raise BadInput(f"TVM_REPRO_VERSIONS or TVM_REPRO_WHEELS is wrong. {error}") from None


def _github(settings: Settings) -> str:
    github = GitHub(settings)
    if not (github.app or settings.github_token):
        raise BadInput(
            "No GitHub credential is set. Set TVM_REPRO_GITHUB_TOKEN, or TVM_REPRO_GITHUB_APP_ID "
            "and TVM_REPRO_GITHUB_APP_KEY."
        )
    try:
        login = github.login
    except BadInput as error:
        hint = (
            "" if github.app else " If the token may not ask who it is, set TVM_REPRO_GITHUB_LOGIN."
        )
        raise Denied(f"GitHub did not accept the credential. {error}{hint}") from None
    scopes = github.api.scopes
    if scopes is not None and not {"repo", "public_repo"} & set(scopes) and not settings.shadow:
        raise Denied("TVM_REPRO_GITHUB_TOKEN may not comment. Give it the public_repo scope.")
    for repository in settings.repositories:
        if github.app:
            _check_installation(github.app.installation(repository), repository, settings)
        try:
            github.repository(repository)
        except BadInput as error:
            raise Denied(f"TVM_REPRO_REPOSITORIES names {repository}. {error}") from None
    return f"as {login}"


def _posting(settings: Settings) -> str:
    """GitHub tells a fine-grained token's permissions only by refusing it."""
    with suppress(BadInput), explained(settings), closing(Store(settings)) as store:
        for job in store.queue():
            if job.lane == jobs.OUTBOX and job.postponements and job.note:
                raise Fault(f"A post to {job.about} is held up. {job.note}")
    return "nothing is held up"


def _check_installation(installation: dict[str, Any], repository: str, settings: Settings) -> None:
    enough = ("read", "write") if settings.shadow else ("write",)
    if installation["permissions"].get("issues") not in enough:
        raise Denied(
            f"The App lacks Issues: write on {repository}. Grant it in the App's settings, and "
            "accept the change on the installation's page."
        )
    if not settings.polling and not set(EVENTS) <= set(installation["events"]):
        raise Denied("Subscribe the App to the Issues and Issue comment events, in its settings.")
