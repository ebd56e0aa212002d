"""What the bot's account may do in a repository, for `doctor` and the checks at start.

Each raises Fault, which does not stop a start: reports are still worked on meanwhile.
"""

from contextlib import suppress

from bot.github.client import GitHub
from bot.github.errors import Forbidden
from bot.github.labels import label_names
from bot.settings import Settings
from workers.errors import BadInput, Fault

_FINE_GRAINED = "github_pat_"


def check_commands(settings: Settings) -> str:
    """Who may give commands."""
    listed = ", ".join(settings.maintainers)
    if not (hidden := ", ".join(_without_push_access(settings))):
        return "from the triage role or higher" + (f", and from {listed}" if listed else "")
    if not listed:
        raise Fault(
            f"The bot has no push access to {hidden}, so GitHub hides people's roles from it and "
            "no maintainer's command will work. Set TVM_REPRO_MAINTAINERS to their logins, "
            "comma-separated."
        )
    return f"only from {listed}, as the bot cannot see roles in {hidden}"


def check_token(settings: Settings) -> str:
    """GitHub tells a fine-grained token's permissions only by refusing a write."""
    token = settings.github_token.get_secret_value().strip() if settings.github_token else ""
    fine_grained = token.startswith(_FINE_GRAINED) and not settings.github_app_id
    if fine_grained and not settings.shadow and (foreign := _without_push_access(settings)):
        raise Fault(
            f"TVM_REPRO_GITHUB_TOKEN is a fine-grained token with no push access to "
            f"{', '.join(foreign)}. "
            "Such a token cannot comment unless its account is a member of that organization. "
            "Use a classic token with the public_repo scope."
        )
    return "nothing is known to stop it from commenting"


def check_labels(settings: Settings) -> str:
    """GitHub creates a label when it is first set, but only for an account with push access."""
    if not settings.labels or settings.shadow:
        return "none are set"
    wanted = label_names(settings.label_prefix).values()
    for repository in _without_push_access(settings):
        present = {name.lower() for name in GitHub(settings).labels(repository)}
        if absent := [f"`{name}`" for name in wanted if name.lower() not in present]:
            raise Fault(
                f"The bot has no push access to {repository}, so it cannot create labels. Ask a "
                f"maintainer to create {', '.join(absent)}, or unset TVM_REPRO_LABELS."
            )
    return "they exist, or the bot may create them"


def _without_push_access(settings: Settings) -> list[str]:
    """The repositories' names. A credential that does not work at all is another check's."""
    names = []
    with suppress(BadInput, Fault):
        github = GitHub(settings)
        login = github.login
        for repository in settings.repositories:
            try:
                github.has_role(repository, login)
            except Forbidden:
                names.append(repository)
    return names
