"""The service's side of the slash commands: which are new, and the jobs that each starts."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from bot.commands import Action, Command, MalformedCommand
from bot.github.client import GitHub
from bot.github.values import Comment, Issue
from bot.service.issues import quotas, runs
from bot.service.payloads import Intake, Reaction
from bot.settings import Settings
from bot.store import Investigation, Store, investigations, jobs, marks
from bot.store.tables import HandledCommand
from bot.thread import effects, permissions
from bot.thread.requests import CommandRequest, unanswered_requests, written_commands
from workers.model.order import Stage


def new_commands(
    issue: Issue,
    comments: list[Comment],
    announced: int | None,
    store: Store,
    settings: Settings,
    github: GitHub,
) -> list[CommandRequest]:
    """The thread's commands that are yet to be dealt with, in the order they were written."""
    with store.read() as session:
        began = marks.get(session, marks.BEGAN, 0)
        recent = (each for each in comments if each.created_at >= began or each.id == announced)
        fresh = [c for c in written_commands(recent) if not session.get(HandledCommand, c[0].id)]
    # After a restore, the thread remembers commands that the database has forgotten.
    return unanswered_requests(fresh, issue, comments, settings, github)


def acknowledge(
    session: Session, issue: jobs.IssueKey, request: CommandRequest, refusal: str | None
) -> bool:
    """Note the command as dealt with, and react. False if its author gets no more answers today."""
    comment, acts = request.comment, permissions.acts(request, refusal)
    idle_answers = quotas.idle_answers_today(session, comment.author)
    answered = permissions.is_answered(request, refusal, idle_answers)
    session.add(HandledCommand(comment_id=comment.id, login=comment.author, started_work=acts))
    if answered:
        reaction = Reaction(comment_id=comment.id, content=permissions.reaction(request, refusal))
        jobs.add(session, issue, jobs.REACT, reaction, jobs.Priority.COMMAND)
    return answered


@dataclass
class CommandHandler:
    session: Session
    row: Investigation
    settings: Settings
    text: Intake
    request: CommandRequest

    def obey(self) -> None:
        comment, command = self.request.comment, self.request.command
        refusal = self._refusal()
        if not acknowledge(self.session, self.row, self.request, refusal):
            return
        answer = refusal or (
            command.reply if isinstance(command, MalformedCommand) else self._do(command)
        )
        if answer:
            runs.reply(self.session, self.row, comment.id, answer)

    def _refusal(self) -> str | None:
        return permissions.refusal_on_issue(
            self.request,
            self.row.author,
            held_back=self.row.muted or self.row.retracted,
            reruns=quotas.reruns_today(self.session, self.request.comment.author),
            quota=self.settings.rerun_quota,
        )

    def _do(self, command: Command) -> str | None:
        """The reply, unless work was started that will give one."""
        match command.action:
            case Action.CANCEL:
                return effects.STOPPED if self._stop() else effects.NOTHING_TO_STOP
            case Action.MUTE:
                self.row.muted = True
                if runs.suspend(self.session, self.row):
                    runs.publish(self.session, self.row)
            case Action.UNMUTE:
                self.row.muted = False
            case Action.WRONG:
                return self._retract(command.reason)
        if reply := effects.FIXED_REPLIES.get(command.action):
            return reply
        if command.action != Action.RUN and self.row.retracted:
            return effects.RETRACTED
        self._start(command)
        return None

    def _start(self, command: Command) -> None:
        session, row, comment_id = self.session, self.row, self.request.comment.id
        row.public = True
        verdict = row.findings.verdict if row.findings else None
        command = effects.without_needless_posts(command, verdict, bool(self.request.by_maintainer))
        unsettled = not row.findings or jobs.unfinished(session, row, [jobs.INTAKE, Stage.MATRIX])
        if command.action == Action.RUN or unsettled:
            runs.read(session, row, self.text.but(command=command), comment_id)
        else:
            runs.enqueue_command(session, row, command, comment_id)

    def _stop(self) -> bool:
        stopped = runs.cancel(self.session, self.row, runs.RUN_KINDS, effects.CANCELLED)
        self.row.report_digest = self.text.digest()
        if stopped:
            runs.publish(self.session, self.row)
        return stopped

    def _retract(self, reason: str) -> str:
        if not self.row.findings or self.row.retracted:
            return effects.NOTHING_TO_RETRACT
        self._stop()
        investigations.retract(self.session, self.row, self.request.comment.author, reason)
        runs.publish(self.session, self.row)
        return "Retracted, and listed for the bot's operator. Thank you."
