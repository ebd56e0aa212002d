"""Slash commands: who may use each, and what it does."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy.orm import Session

from bot import commands
from bot.commands import Action, Command, Malformed
from bot.commands.grammar import USAGE, Posted
from bot.github.client import GitHub
from bot.github.errors import Forbidden, RateLimited
from bot.github.values import Comment, Issue
from bot.service.issues import quotas, runs
from bot.service.issues.outbox import has_reply
from bot.service.payloads import Intake, Reaction
from bot.settings import Settings
from bot.store import Investigation, Store, investigations, jobs, marks
from bot.store.tables import HandledCommand
from workers.errors import BadInput, Fault
from workers.model.findings import Verdict
from workers.model.order import Stage
from workers.versions.catalog import Catalog

log = logging.getLogger(__name__)

NOT_ALLOWED = "That takes the triage role or higher. An issue's author may use `/repro` on it."
ROLE_UNKNOWN = "GitHub did not tell the bot your role, so nothing was started. Please try again."
ROLES_HIDDEN = (
    "The bot's account cannot see roles here, so it takes that only from the people whom its "
    "operator lists in `TVM_REPRO_MAINTAINERS`. An issue's author may use `/repro` on it."
)
OVER_QUOTA = "You have used today's {} re-runs. A maintainer can still run it."
HELD_BACK = "A maintainer has muted or retracted this, so only a maintainer can run it again."
RETRACTED = "The finding here was retracted. `/repro` makes a new one."
NO_SUCH_COMMENT = "That URL is not of a comment that a person wrote on this issue."
CANCELLED = "That was cancelled before it ended."
MOST_POSTS = 10
_UNDECIDED = (Verdict.NEEDS_INFO, Verdict.NOT_A_BUG_REPORT)


@dataclass(frozen=True)
class Request:
    comment: Comment
    command: Command | Malformed
    by_maintainer: bool | None
    """None if GitHub would not say."""
    denial: str = NOT_ALLOWED


def new_commands(
    issue: Issue,
    comments: list[Comment],
    announced: int | None,
    store: Store,
    settings: Settings,
    github: GitHub,
) -> list[Request]:
    """The thread's commands that are yet to be dealt with, in the order they were written."""
    with store.read() as session:
        began = marks.get(session, marks.BEGAN, 0)
        fresh = [
            (comment, command)
            for comment in comments
            if comment.author and not comment.by_bot
            if comment.created_at >= began or comment.id == announced
            if (command := commands.parse(comment.body))
            if not session.get(HandledCommand, comment.id)
        ]
    # After a restore, the thread remembers commands that the database has forgotten.
    fresh = [pair for pair in fresh if not has_reply(comments, github.login, pair[0].id)]
    roles = {login: _standing(github, issue, login) for login in {c.author for c, _ in fresh}}
    return [
        Request(c, _with_posts(_checked(command, settings), c, issue, comments), *roles[c.author])
        for c, command in fresh
    ]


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


def _checked(command: Command | Malformed, settings: Settings) -> Command | Malformed:
    """A mistyped version must not cancel the run that is under way."""
    if isinstance(command, Command):
        try:
            with suppress(Fault):  # The worker asks again.
                named = filter(None, (*command.versions, command.good, command.bad))
                releases = [Catalog(settings).get(version).version for version in named]
                if command.good and command.bad and releases[-1] == releases[-2]:
                    raise BadInput(f"`good` and `bad` are the same release, {releases[-1]}.")
        except BadInput as error:
            return Malformed(cause=str(error), form=USAGE[command.action].form)
    return command


def _with_posts(
    command: Command | Malformed, given_in: Comment, issue: Issue, thread: list[Comment]
) -> Command | Malformed:
    """With the comment that it names, or else the latest ones in which others posted code."""
    if isinstance(command, Malformed) or command.action != Action.RUN:
        return command
    people = [each for each in reversed(thread) if each.author and not each.by_bot]
    if command.comment:
        chosen = [each for each in people if each.id == command.comment]
        if not chosen:
            return Malformed(cause=NO_SUCH_COMMENT, form=USAGE[command.action].form)
    else:
        others = (each for each in people if each.author != issue.author and each.id < given_in.id)
        chosen = [each for each in others if "import" in each.body][:MOST_POSTS]
    return command.but(posted=tuple(Posted(author=c.author, body=c.body) for c in chosen))


def acknowledge(
    session: Session, issue: jobs.IssueKey, request: Request, refusal: str | None
) -> bool:
    """Note the command as dealt with, and react. False if its author gets no more answers today."""
    comment, command = request.comment, request.command
    acts = not refusal and isinstance(command, Command) and command.action != Action.HELP
    answered = acts or request.by_maintainer or quotas.may_answer(session, comment)
    session.add(HandledCommand(comment_id=comment.id, login=comment.author, started_work=acts))
    if answered:
        content = "-1" if refusal else "confused" if isinstance(command, Malformed) else "eyes"
        reaction = Reaction(comment_id=comment.id, content=content)
        jobs.add(session, issue, jobs.REACT, reaction, jobs.Priority.COMMAND)
    return answered


@dataclass
class CommandHandler:
    session: Session
    row: Investigation
    settings: Settings
    text: Intake
    request: Request

    def obey(self) -> None:
        comment, command = self.request.comment, self.request.command
        refusal = self._refusal()
        if not acknowledge(self.session, self.row, self.request, refusal):
            return
        answer = refusal or (command.reply if isinstance(command, Malformed) else self._do(command))
        if answer:
            runs.reply(self.session, self.row, comment.id, answer)

    def _refusal(self) -> str | None:
        login, command = self.request.comment.author, self.request.command
        if self.request.by_maintainer:
            return None
        if login == self.row.author:
            if isinstance(command, Malformed) or command.action == Action.HELP:
                return None
            if command.action == Action.RUN:
                if self.row.muted or self.row.retracted:
                    return HELD_BACK
                if quotas.reruns_today(self.session, login) >= self.settings.rerun_quota:
                    return OVER_QUOTA.format(self.settings.rerun_quota)
                return None
        return self.request.denial

    def _do(self, command: Command) -> str | None:
        """The reply, unless work was started that will give one."""
        match command.action:
            case Action.HELP:
                return commands.HELP
            case Action.REVIEW:
                return "That is for a pull request. Here, `/repro try #N` tries one on this case."
            case Action.CANCEL:
                return "Cancelled." if self._stop() else "Nothing was running."
            case Action.MUTE:
                self.row.muted = True
                if runs.suspend(self.session, self.row):
                    runs.publish(self.session, self.row)
                return "Muted. The bot does nothing here by itself until `/repro unmute`."
            case Action.UNMUTE:
                self.row.muted = False
                return "Unmuted."
            case Action.WRONG:
                return self._retract(command.reason)
        if command.action != Action.RUN and self.row.retracted:
            return RETRACTED
        self._start(command)
        return None

    def _start(self, command: Command) -> None:
        session, row, comment_id = self.session, self.row, self.request.comment.id
        row.public = True
        decided = row.findings and row.findings.verdict not in _UNDECIDED
        if not command.comment and (decided or not self.request.by_maintainer):
            command = command.but(posted=())
        unsettled = not row.findings or jobs.unfinished(session, row, [jobs.INTAKE, Stage.MATRIX])
        if command.action == Action.RUN or unsettled:
            runs.read(session, row, self.text.but(command=command), comment_id)
        else:
            runs.enqueue_command(session, row, command, comment_id)

    def _stop(self) -> bool:
        stopped = runs.cancel(self.session, self.row, runs.RUN_KINDS, CANCELLED)
        self.row.report_digest = self.text.digest()
        if stopped:
            runs.publish(self.session, self.row)
        return stopped

    def _retract(self, reason: str) -> str:
        if not self.row.findings or self.row.retracted:
            return "There is no finding to retract."
        self._stop()
        investigations.retract(self.session, self.row, self.request.comment.author, reason)
        runs.publish(self.session, self.row)
        return "Retracted, and listed for the bot's operator. Thank you."
