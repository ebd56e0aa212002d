"""The issues that a pull request says it fixes. Nothing is stored, so each is run again."""

from collections.abc import Callable
from contextlib import suppress

from bot.action.state import state_in
from bot.comment import MARKER
from bot.downloads import Downloader
from bot.github.client import GitHub
from bot.github.errors import Gone
from bot.github.reports import report_of
from bot.intake import read_report
from bot.settings import Settings
from bot.thread.posting import own_comment
from workers.changes.change import Change
from workers.changes.stored import StoredCase, bugs_of
from workers.matrix import run_matrix
from workers.trials.lab import Lab

MOST_CLAIMED = 3


def claimed_cases(
    change: Change,
    repository: str,
    github: GitHub,
    downloader: Downloader,
    settings: Settings,
    progress: Callable[[str], None],
) -> list[StoredCase]:
    """An issue whose finding a maintainer has retracted is left out."""
    cases = []
    for number in change.claims_to_fix(repository)[:MOST_CLAIMED]:
        with suppress(Gone):
            issue = github.issue(repository, number)
            comments = github.comments(issue)
            posted = own_comment(comments, github.login, MARKER)
            if posted and state_in(posted.body).retracted:
                continue
            progress(f"Running issue {number}, which the pull request says it fixes")
            case = read_report(report_of(issue, comments), downloader)
            with Lab(case, settings, progress) as lab:
                findings = run_matrix(lab)
            cases += bugs_of(f"{repository}#{number}", case, findings)
    return cases
