"""What each command does to a Case and its Findings, and what the bot answers."""

from collections.abc import Collection

from bot import comment
from bot.commands import HELP, Action, Command
from bot.comment.text import prose
from bot.downloads import Downloader
from bot.intake import Report, read_report
from bot.thread import retests
from workers.model.case import Case
from workers.model.changes import Review, Status
from workers.model.findings import Findings, Verdict
from workers.model.order import Order, Stage

FIXED_REPLIES = {
    Action.HELP: HELP,
    Action.REVIEW: "That is for a pull request. Here, `/repro try #N` tries one on this case.",
    Action.MUTE: "Muted. The bot does nothing here by itself until `/repro unmute`.",
    Action.UNMUTE: "Unmuted.",
}
"""For the commands on an issue whose reply depends on nothing."""
STOPPED = "Cancelled."
NOTHING_TO_STOP = "Nothing was running."
CANCELLED = "That was cancelled before it ended."
SUPERSEDED = "A newer run has taken the place of that one."
NOTHING_TO_RETRACT = "There is no finding to retract."
RETRACTED = "The finding here was retracted. `/repro` makes a new one."
NOT_A_BUG = "This no longer reads as a bug report, so the earlier finding is withdrawn."
OUR_FAULT = (
    "The bot could not finish its work on this report. That is a fault of its own, and says "
    "nothing about TVM or the report."
)
_UNDECIDED = (None, Verdict.NEEDS_INFO, Verdict.NOT_A_BUG_REPORT)


def without_needless_posts(command: Command, verdict: Verdict | None, maintainer: bool) -> Command:
    """Only a maintainer's command on an undecided report falls back on other people's scripts."""
    if command.comment or (maintainer and verdict in _UNDECIDED):
        return command
    return command.but(posted=())


def replacement_for(
    command: Command, own: Case, was_tried: bool, downloader: Downloader
) -> tuple[str, str]:
    """The text to take the script or model from, and who posted it if it is from the thread."""
    if command.comment:
        [post] = command.posted
        return f"{post.body}\n\n{command.replacement}", post.author
    if not command.replacement and (was_tried or not _has_script(own)):
        for post in command.posted:
            if _has_script(read_report(Report("", "", replacement=post.body), downloader)):
                return post.body, post.author
    return command.replacement, ""


def as_commanded(case: Case, versions: tuple[str, ...], targets: tuple[str, ...]) -> Case:
    """Someone has asked for a run, so it is answered even if it does not read as a bug report."""
    return case.but(
        is_bug_report=True, versions=versions or case.versions, targets=targets or case.targets
    )


def nothing_to_work_on(command: Command, findings: Findings) -> str | None:
    """The reply to a command whose stage cannot start from these Findings."""
    can_break = command.action == Action.TRY and findings.program
    if findings.verdict.reproduced or can_break or command.action == Action.CHECK:
        return None
    return f"There is no failure to work on. {comment.headline(findings)}"


def order_for(command: Command, case: Case, findings: Findings) -> Order:
    return Order(
        stage=Stage(command.action.value),
        case=case,
        findings=findings,
        good=command.good,
        bad=command.bad,
        change=command.change,
    )


def outcome(stage: Stage, findings: Findings) -> str:
    """The reply to a command whose last stage has ended."""
    if stage == Stage.TRY and findings.tried:
        return comment.tried(findings.tried[-1])
    if stage == Stage.CHECK and findings.check:
        return comment.model_check(findings.check)
    remark = ""
    if stage == Stage.BISECT and findings.bisection and not findings.bisection.commit:
        remark = findings.bisection.evidence
    if stage == Stage.MINIMIZE and findings.minimized:
        small = findings.minimized
        remark = f"The minimal reproduction has {small.lines_after} lines." if small.script else ""
        remark = f"{remark} {small.reason}"
    return f"{comment.headline(findings)} {prose(remark)}".strip()


def release_news(findings: Findings, releases: Collection[str]) -> tuple[str, str]:
    """The key and the text of the reply which says that new releases have changed the verdict."""
    return f"release-{'-'.join(releases)}", retests.announcement(findings, releases)


def is_news(review: Review) -> bool:
    """A review that nobody asked for is posted only if it has news, or replaces an earlier one."""
    ran = any(test.after != Status.NOT_RUN for test in review.tests)
    return bool(ran or review.fixes or review.breaks or review.still_fails)


def _has_script(case: Case) -> bool:
    return any(program.origin == "report" for program in case.programs)
