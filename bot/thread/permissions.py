"""Who may give which command, and how the bot reacts to one."""

from bot.commands import Action
from bot.thread.requests import CommandRequest

IDLE_ANSWERS = 5
"""A day's answers to commands that start nothing, for one person below the triage role."""
OVER_QUOTA = "You have used today's {} re-runs. A maintainer can still run it."
HELD_BACK = "A maintainer has muted or retracted this, so only a maintainer can run it again."
NOT_THEIR_PULL_REQUEST = "That takes the triage role or higher, or being the pull request's author."


def refusal_on_issue(
    request: CommandRequest, author: str, *, held_back: bool, reruns: int, quota: int
) -> str | None:
    """Why the command is refused, or None. `reruns` is how many this person has had today."""
    if request.by_maintainer:
        return None
    if request.comment.author == author:
        if request.action in (None, Action.HELP):
            return None
        if request.action == Action.RUN:
            return HELD_BACK if held_back else _over_quota(reruns, quota)
    return request.denial


def refusal_on_pull_request(
    request: CommandRequest, author: str, *, stops_a_review: bool, reruns: int, quota: int
) -> str | None:
    if request.by_maintainer:
        return None
    if request.comment.author == author:
        return None if stops_a_review else _over_quota(reruns, quota)
    return request.denial if request.by_maintainer is None else NOT_THEIR_PULL_REQUEST


def acts(request: CommandRequest, refusal: str | None) -> bool:
    """True if the command is obeyed and does more than ask for help."""
    return not refusal and request.action not in (None, Action.HELP)


def is_answered(request: CommandRequest, refusal: str | None, idle_answers: int) -> bool:
    """False once this person has had a day's answers, so that nobody can make the bot chatter."""
    return acts(request, refusal) or bool(request.by_maintainer) or idle_answers < IDLE_ANSWERS


def reaction(request: CommandRequest, refusal: str | None) -> str:
    return "-1" if refusal else "eyes" if request.action else "confused"


def _over_quota(reruns: int, quota: int) -> str | None:
    return OVER_QUOTA.format(quota) if reruns >= quota else None
