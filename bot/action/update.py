"""What to write on a thread, decided from its plan and the result of its task. No I/O."""

from collections import Counter
from dataclasses import dataclass, field

from bot import comment
from bot.action.event import Event
from bot.action.harmless import check_harmless
from bot.action.plan import Task, ThreadPlan
from bot.action.results import Result
from bot.action.state import State, with_state
from bot.commands import Action, Command
from bot.comment import changes
from bot.comment.text import prose
from bot.report_parts import parts_of, status
from bot.thread import effects
from bot.thread.posting import review_body
from workers.model.case import Case
from workers.model.findings import Findings, Verdict
from workers.model.order import Stage

ONLY_STATE = "The bot has no finding here. It keeps this comment to remember whether it is muted."
REVIEW_FAULT = (
    "The bot could not finish its review. That is a fault of its own, and says nothing about this "
    "pull request."
)
_ROOM_FOR_STATE = 5000
_ROOM_FOR_MARKER = 1000


@dataclass
class Update:
    state: State
    body: str | None = None
    """The whole comment with its state, or None to leave the thread without a change to it."""
    reactions: dict[int, str] = field(default_factory=dict)
    replies: dict[str, str] = field(default_factory=dict)
    """By the key that goes into the marker of each."""


def update_for(
    plan: ThreadPlan, result: Result | None, event: Event, matrix: tuple[str, ...]
) -> Update:
    """Raises ValueError, or whatever the renderer does, if the result is not a valid one."""
    update, task, posted = Update(plan.state), plan.task, plan.thread.posted
    if plan.retraction is not None:
        update.body = comment.retracted(plan.retraction)
    outcomes: dict[int, str] = {}
    if task and (result := _result_of(task, result, event)):
        reader = _ResultReader(plan, task, result, event.run_url, update)
        reader.read(matrix)
        outcomes = {number: reader.reply(number, each) for number, each in task.commands.items()}

    waiting = False
    for answer in plan.answers:
        if not (text := answer.text or outcomes.get(answer.comment_id)):
            waiting = True
            continue
        update.reactions[answer.comment_id] = answer.reaction
        update.replies[str(answer.comment_id)] = text
        if answer.obeyed and not waiting:
            update.state = update.state.but(handled=answer.comment_id)

    if not update.body and update.state != plan.thread.state:
        if posted:
            update.body = posted.body
        elif update.state.muted:
            update.body = comment.notice(ONLY_STATE)
    update.body = with_state(update.body, update.state) if update.body else None
    return update


def _result_of(task: Task, result: Result | None, event: Event) -> Result | None:
    """The result of this task, an empty one if the task failed, or None if a later run does it."""
    if result:
        return result if result.task == task.key else None
    # With no artifact, nothing says which task failed. A later command has its own run to come.
    return Result() if max(task.commands, default=0) <= (event.comment_id or 0) else None


class _ResultReader:
    """Everything that it renders from the result passes `check_harmless`."""

    def __init__(
        self, plan: ThreadPlan, task: Task, result: Result, page_url: str | None, update: Update
    ) -> None:
        self._thread, self._task, self._result = plan.thread, task, result
        self._page_url, self._update = page_url, update

    def read(self, matrix: tuple[str, ...]) -> None:
        result, task, update = self._result, self._task, self._update
        releases = tuple(version for version in matrix if version in result.releases)
        if self._thread.origin.is_pull_request:
            self._read_review()
        elif task.new_releases and not result.finished:
            return  # Nobody is waiting, and the next scheduled run tries again.
        elif result.case and result.findings:
            self._read_findings(result.case, result.findings, releases)
        elif task.new_releases:
            update.state = update.state.but(releases=releases)
        elif self._failed_unasked() and not self._thread.posted:
            update.body = comment.notice(effects.OUR_FAULT)

    def reply(self, comment_id: int, command: Command) -> str:
        result = self._result
        if problem := result.problems.get(comment_id):
            text = prose(problem)
        elif command.action == Action.REVIEW:
            text = changes.review(result.review).partition("\n")[0] if result.review else ""
            text = text or REVIEW_FAULT
        elif not (findings := result.after.get(comment_id)):
            text = effects.OUR_FAULT
        elif command.action == Action.RUN:
            text = effects.outcome(Stage.MATRIX, findings)
        else:
            text = effects.nothing_to_work_on(command, findings) or effects.outcome(
                Stage(command.action.value), findings
            )
        return self._checked(text)

    def _failed_unasked(self) -> bool:
        """A bug report was read and then nothing was found, and no reply is going to say so."""
        case = self._result.case
        return bool(
            case and case.is_bug_report and not (self._result.finished or self._task.commands)
        )

    def _read_review(self) -> None:
        review = self._result.review
        if review and (self._thread.posted or self._task.commands or effects.is_news(review)):
            self._update.body = review_body(self._checked(changes.review(review)), self._page_url)
            self._update.state = self._update.state.but(subject=self._task.digest)

    def _read_findings(self, case: Case, findings: Findings, releases: tuple[str, ...]) -> None:
        update, before = self._update, self._update.state
        silent = findings.verdict == Verdict.NOT_A_BUG_REPORT
        if not self._result.finished:
            findings = findings.but(notes=(*findings.notes, effects.OUR_FAULT))
        if not silent:
            limit = comment.LIMIT - _ROOM_FOR_STATE
            body = comment.render(case, findings, page_url=self._page_url, limit=limit)
            update.body = self._checked(body)
        elif before.verdict:
            update.body = comment.notice(effects.NOT_A_BUG)
        update.state = self._with_commands(before, case).but(
            subject=self._task.digest,
            fingerprint=self._result.fingerprint,
            verdict=None if silent else findings.verdict,
            bugs=dict(Counter(part.findings.verdict for part in parts_of(findings))),
            status=None if silent else status(findings),
            releases=releases,
            retracted=False,
        )
        new = [version for version in self._task.new_releases if version in releases]
        if new and update.state.bugs != before.bugs:
            key, text = effects.release_news(findings, new)
            update.replies[key] = self._checked(text)

    def _with_commands(self, state: State, case: Case) -> State:
        """Remember what `/repro` asked for, as later commands work on the same case."""
        if self._result.fingerprint != state.fingerprint:
            state = state.but(script_from=None, versions=(), targets=())
        if self._task.new_releases:
            return state.but(versions=())
        if not self._task.rerun:
            return state
        comment_id, command = self._task.rerun
        if command.replacement or (command.posted and case.posted_by):
            state = state.but(script_from=comment_id)
        return state.but(versions=command.versions, targets=command.targets)

    def _checked(self, markdown: str) -> str:
        check_harmless(markdown, self._page_url)
        if len(markdown) > comment.LIMIT - _ROOM_FOR_MARKER:
            raise ValueError("it is too long for a comment")
        return markdown
