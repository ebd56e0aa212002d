"""The slash commands of a thread, each with the role of the person who gave it."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from bot import commands
from bot.commands import Action, Command, MalformedCommand
from bot.commands.grammar import USAGE, Posted
from bot.github.client import GitHub
from bot.github.errors import Forbidden, RateLimited
from bot.github.values import Comment, Issue
from bot.settings import Settings
from bot.thread.posting import has_reply
from workers.errors import BadInput, Fault
from workers.versions.catalog import Catalog

log = logging.getLogger(__name__)

NOT_ALLOWED = "That takes the triage role or higher. An issue's author may use `/repro` on it."
ROLE_UNKNOWN = "GitHub did not tell the bot your role, so nothing was started. Please try again."
ROLES_HIDDEN = (
    "The bot's account cannot see roles here, so it takes that only from the people whom its "
    "operator lists in `TVM_REPRO_MAINTAINERS`. An issue's author may use `/repro` on it."
)
NO_SUCH_COMMENT = "That URL is not of a comment that a person wrote on this issue."
MOST_POSTS = 10

Written = tuple[Comment, Command | MalformedCommand]


@dataclass(frozen=True)
class CommandRequest:
    comment: Comment
    command: Command | MalformedCommand
    by_maintainer: bool | None
    """None if GitHub would not say."""
    denial: str = NOT_ALLOWED

    @property
    def action(self) -> Action | None:
        """None for a malformed command."""
        return self.command.action if isinstance(self.command, Command) else None


def works_on_pull_request(command: object) -> bool:
    return isinstance(command, Command) and command.action in (Action.REVIEW, Action.CANCEL)


def written_commands(comments: Iterable[Comment]) -> list[Written]:
    """The commands that people wrote in these comments."""
    by_people = (comment for comment in comments if comment.author and not comment.by_bot)
    return [(each, command) for each in by_people if (command := commands.parse(each.body))]


def unanswered_requests(
    written: Iterable[Written],
    issue: Issue,
    thread: list[Comment],
    settings: Settings,
    github: GitHub,
) -> list[CommandRequest]:
    """Those of the written commands to which the thread holds no reply, in the same order."""
    fresh = [pair for pair in written if not has_reply(thread, github.login, pair[0].id)]
    roles = {login: _standing(github, issue, login) for login in {c.author for c, _ in fresh}}
    return [
        CommandRequest(
            c, with_posts(_checked(command, settings), c, issue, thread), *roles[c.author]
        )
        for c, command in fresh
    ]


def with_posts(
    command: Command | MalformedCommand, given_in: Comment, issue: Issue, thread: list[Comment]
) -> Command | MalformedCommand:
    """Add the comment that the command names, or else the latest in which others posted code."""
    if isinstance(command, MalformedCommand) or command.action != Action.RUN:
        return command
    people = [each for each in reversed(thread) if each.author and not each.by_bot]
    if command.comment:
        chosen = [each for each in people if each.id == command.comment]
        if not chosen:
            return MalformedCommand(cause=NO_SUCH_COMMENT, form=USAGE[command.action].form)
    else:
        others = (each for each in people if each.author != issue.author and each.id < given_in.id)
        chosen = [each for each in others if "import" in each.body][:MOST_POSTS]
    return command.but(posted=tuple(Posted(author=c.author, body=c.body) for c in chosen))


def _standing(github: GitHub, issue: Issue, login: str) -> tuple[bool | None, str]:
    """Whether they are a maintainer, and what to tell them if they are not taken for one."""
    try:
        return github.is_maintainer(issue.repository, login), NOT_ALLOWED
    except RateLimited:
        raise
    except Forbidden:
        log.warning("GitHub hides roles from the bot, and TVM_REPRO_MAINTAINERS lacks %s.", login)
        return None, ROLES_HIDDEN
    except (BadInput, Fault) as error:
        log.warning("The role of %s is unknown: %s", login, error)
        return None, ROLE_UNKNOWN


def _checked(command: Command | MalformedCommand, settings: Settings) -> Command | MalformedCommand:
    """A mistyped version must not cancel the run that is under way."""
    if isinstance(command, Command):
        try:
            with suppress(Fault):  # The worker asks again.
                named = filter(None, (*command.versions, command.good, command.bad))
                releases = [Catalog(settings).get(version).version for version in named]
                if command.good and command.bad and releases[-1] == releases[-2]:
                    raise BadInput(f"`good` and `bad` are the same release, {releases[-1]}.")
        except BadInput as error:
            return MalformedCommand(cause=str(error), form=USAGE[command.action].form)
    return command
