"""What a thread calls for: the commands to answer, the state to keep, and the work to do.

Both jobs make this plan from what GitHub tells them. Nothing in it comes from the artifact.
"""

import time
from dataclasses import dataclass, field, replace

from bot.action.event import Event
from bot.action.state import State
from bot.action.threads import Thread
from bot.commands import Action, Command, MalformedCommand
from bot.github.client import GitHub
from bot.github.values import Comment
from bot.settings import Settings
from bot.thread import effects, permissions
from bot.thread.requests import (
    CommandRequest,
    Written,
    unanswered_requests,
    works_on_pull_request,
    written_commands,
)
from workers.settings import DAY

RETRACTION_DONE = "Retracted. Thank you."
NO_REVIEW_TO_STOP = (
    "No review that someone asked for was running. To stop an automatic one, cancel its run on "
    "the Actions tab."
)


@dataclass(frozen=True)
class Task:
    """The work for the sandbox."""

    digest: str
    commands: dict[int, Command]
    """By the id of the comment, in the order in which they were written."""
    new_releases: tuple[str, ...] = ()
    """Set when they alone are the reason to run."""

    @property
    def key(self) -> str:
        """A result counts only if it has the key of the task that the thread calls for now."""
        reasons = [*map(str, self.commands), *["retest"] * bool(self.new_releases)]
        return " ".join([self.digest, *reasons])

    @property
    def rerun(self) -> tuple[int, Command] | None:
        """The `/repro` command. There is one at most, since each supersedes those before it."""
        return next(((n, c) for n, c in self.commands.items() if c.action == Action.RUN), None)


@dataclass
class Answer:
    comment_id: int
    reaction: str
    obeyed: bool
    text: str | None
    """None if the result of the task gives it."""


@dataclass
class ThreadPlan:
    thread: Thread
    state: State
    """As the commands that need no work leave it."""
    answers: list[Answer] = field(default_factory=list)
    retraction: str | None = None
    """The reason that was given, if the finding is to be retracted."""
    task: Task | None = None


def plan_for_event(
    thread: Thread, event: Event, settings: Settings, github: GitHub, *, provisional: bool = False
) -> ThreadPlan:
    """A provisional plan takes a person whose role GitHub hides for a maintainer.

    The first job makes one, as its token may see less than that of the job which decides.
    """
    assert thread.issue
    since = time.time() - DAY
    recent = (c for c in thread.comments if c.created_at > since or c.id == event.comment_id)
    written = written_commands(recent)
    if thread.issue.is_pull_request:
        written = [(c, given) for c, given in written if works_on_pull_request(given)]
    fresh = (pair for pair in written if pair[0].id > thread.state.handled)
    planner = _ThreadPlanner(thread, settings, written)
    for request in unanswered_requests(fresh, thread.issue, thread.comments, settings, github):
        unknown = provisional and request.by_maintainer is None
        planner.take(replace(request, by_maintainer=True) if unknown else request)
    return planner.finish()


def plan_for_schedule(thread: Thread, matrix: tuple[str, ...]) -> ThreadPlan:
    plan = ThreadPlan(thread, state := thread.state)
    new = tuple(version for version in matrix if version not in state.releases)
    if _follows(thread, state):
        if new and state.verdict and state.verdict.reproduced:
            plan.task = Task(thread.digest, {}, new)
        elif thread.starts and thread.digest != state.subject:
            plan.task = Task(thread.digest, {})
    return plan


class _ThreadPlanner:
    """Takes the commands of a thread in the order in which they were written."""

    def __init__(self, thread: Thread, settings: Settings, written: list[Written]) -> None:
        self._thread, self._quota, self._written = thread, settings.rerun_quota, written
        self._plan = ThreadPlan(thread, thread.state)
        self._work: dict[int, Command] = {}

    def take(self, request: CommandRequest) -> None:
        comment, command = request.comment, request.command
        earlier = self._earlier_actions(comment)
        refusal = self._refusal(request, sum(a in (Action.RUN, Action.REVIEW) for a in earlier))
        if not permissions.is_answered(request, refusal, idle_answers=len(earlier)):
            return
        text = refusal or (
            command.reply if isinstance(command, MalformedCommand) else self._do(request)
        )
        reaction = permissions.reaction(request, refusal)
        obeyed = permissions.acts(request, refusal)
        self._plan.answers.append(Answer(comment.id, reaction, obeyed, text))

    def finish(self) -> ThreadPlan:
        plan, thread = self._plan, self._thread
        # Any event makes up for a missed edit of an issue. A review needs its own event.
        known = thread.posted and not thread.origin.is_pull_request
        if self._work or (self._is_outdated() and (thread.starts or known)):
            plan.task = Task(thread.digest, self._work)
        return plan

    def _earlier_actions(self, comment: Comment) -> list[Action | None]:
        """Those of the same person's commands in the last day, which count against the quotas."""
        own = (pair for pair in self._written if pair[0].author == comment.author)
        return [_action(command) for each, command in own if each.id < comment.id]

    def _refusal(self, request: CommandRequest, reruns: int) -> str | None:
        issue, state = self._thread.issue, self._plan.state
        assert issue
        if issue.is_pull_request:
            stops = request.action == Action.CANCEL and bool(self._work)
            return permissions.refusal_on_pull_request(
                request, issue.author, stops_a_review=stops, reruns=reruns, quota=self._quota
            )
        held_back = state.muted or state.retracted
        return permissions.refusal_on_issue(
            request, issue.author, held_back=held_back, reruns=reruns, quota=self._quota
        )

    def _do(self, request: CommandRequest) -> str | None:
        """The reply, unless the command joins the task."""
        command, state = request.command, self._plan.state
        assert isinstance(command, Command)
        if self._thread.origin.is_pull_request:
            return self._do_on_pull_request(request.comment.id, command)
        match command.action:
            case Action.CANCEL:
                running = self._work or (self._thread.starts and self._is_outdated())
                self._stop(effects.CANCELLED, subject=self._thread.digest)
                return effects.STOPPED if running else effects.NOTHING_TO_STOP
            case Action.WRONG:
                if not state.verdict or state.retracted:
                    return effects.NOTHING_TO_RETRACT
                self._stop(effects.CANCELLED, retracted=True)
                self._plan.retraction = command.reason
                return RETRACTION_DONE
            case Action.MUTE:
                self._stop(effects.CANCELLED, muted=True)
            case Action.UNMUTE:
                self._plan.state = state.but(muted=False)
            case Action.RUN:
                self._stop(effects.SUPERSEDED)
        if reply := effects.FIXED_REPLIES.get(command.action):
            return reply
        if state.retracted and command.action != Action.RUN and not self._work:
            return effects.RETRACTED
        maintainer = bool(request.by_maintainer)
        command = effects.without_needless_posts(command, state.verdict, maintainer)
        return self._join(request.comment.id, command)

    def _do_on_pull_request(self, comment_id: int, command: Command) -> str | None:
        if command.action == Action.REVIEW:
            return self._join(comment_id, command)
        if not (self._work or (self._thread.starts and self._is_outdated())):
            return NO_REVIEW_TO_STOP
        self._stop(effects.CANCELLED, subject=self._thread.digest)
        return effects.STOPPED

    def _join(self, comment_id: int, command: Command) -> str | None:
        self._work[comment_id] = command
        return None

    def _stop(self, why: str, **changes: object) -> None:
        """Drop the work that was asked for so far, and change the state."""
        for answer in self._plan.answers:
            answer.text = answer.text or why
        self._work = {}
        self._plan.state = self._plan.state.but(**changes)

    def _is_outdated(self) -> bool:
        state = self._plan.state
        return _follows(self._thread, state) and self._thread.digest != state.subject


def _follows(thread: Thread, state: State) -> bool:
    """Whether the bot works on this thread without being asked."""
    is_open = thread.origin.open and (not thread.issue or thread.issue.open)
    return is_open and not state.muted and not state.retracted


def _action(command: Command | MalformedCommand) -> Action | None:
    return command.action if isinstance(command, Command) else None
