"""One task, done with the engine in this process.

No Findings are kept between runs, so every command on an issue starts with the investigation.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from bot import commands
from bot.action.builds import with_builds
from bot.action.claimed import claimed_cases
from bot.action.plan import ThreadPlan
from bot.action.results import Result
from bot.commands import Action, Command
from bot.downloads import Downloader, Unavailable
from bot.github.actions import Workflows
from bot.github.client import GitHub
from bot.intake import Report, read_report
from bot.settings import Settings
from bot.thread import effects
from bot.thread.requests import with_posts
from workers import engine
from workers.blobs import BlobStore
from workers.changes.change import Change
from workers.changes.resolve import read_change
from workers.changes.review import review
from workers.changes.try_change import try_change
from workers.errors import BadInput
from workers.history.repository import NoHistory
from workers.model.bisection import with_tried
from workers.model.case import Case, CaseFile
from workers.model.changes import PullRequest
from workers.model.findings import Findings, Verdict
from workers.trials.lab import Lab
from workers.versions.catalog import Catalog


class _WatchedDownloader(Downloader):
    failed = False
    """Whether some link gave nothing."""

    def download(self, url: str) -> list[CaseFile]:
        try:
            return super().download(url)
        except Unavailable:
            self.failed = True
            raise


class Worker:
    def __init__(
        self,
        plan: ThreadPlan,
        settings: Settings,
        github: GitHub,
        progress: Callable[[str], None],
        save: Callable[[Result], None],
    ) -> None:
        assert plan.task
        self._thread, self._state, self._task = plan.thread, plan.state, plan.task
        self._settings, self._progress, self._save = settings, progress, save
        self._github = github
        self._workflows = Workflows(github.api, plan.thread.origin.repository)
        self._blobs = BlobStore(settings)
        self._downloader = _WatchedDownloader(
            self._blobs, links=settings.links, fetch=settings.fetch
        )
        self.result = Result(task=plan.task.key)

    def work(self) -> None:
        self._update()
        try:
            if isinstance(self._thread.subject, PullRequest):
                self._review(self._thread.subject)
            else:
                self._investigate(self._thread.subject)
        except BadInput as error:
            if not self._task.commands:
                raise
            self._update(problems=dict.fromkeys(self._task.commands, str(error)))
        self._update(finished=True)

    def _update(self, **changes: object) -> None:
        self.result = self.result.but(**changes)
        self._save(self.result)

    def _review(self, pull: PullRequest) -> None:
        try:
            change = self._with_builds(read_change(pull.name, self._settings, pull))
        except NoHistory as error:
            self._progress(error.reason)
            self._update(problems=dict.fromkeys(self._task.commands, str(error.reason)))
            return
        settings, progress = self._settings, self._progress
        stored = claimed_cases(
            change, pull.repository, self._github, self._downloader, settings, progress
        )
        self._update(review=review(change, settings, stored=stored, progress=progress))

    def _investigate(self, report: Report) -> None:
        own, task = read_report(report, self._downloader), self._task
        unchanged = own.fingerprint() == self._state.fingerprint
        if unchanged and not task.commands and not task.new_releases:
            return
        case = self._as_commanded(report, own, unchanged)
        matrix = tuple(release.version for release in Catalog(self._settings).default_matrix())
        self._update(case=case, fingerprint=own.fingerprint(), releases=matrix)
        findings = engine.investigate(
            case,
            self._settings,
            bisect=not any(command.good or command.bad for command in task.commands.values()),
            progress=self._progress,
            on_findings=self._keep,
        )
        for comment_id, command in task.commands.items():
            try:
                findings = self._obey(command, case, findings)
            except BadInput as error:
                self._update(problems=self.result.problems | {comment_id: str(error)})
            else:
                self._update(findings=findings, after=self.result.after | {comment_id: findings})

    def _keep(self, findings: Findings) -> None:
        """A link that has died since it was read must not turn a finding into `needs-info`."""
        had_finding = self._state.verdict and self._state.verdict.reproduced
        lost = had_finding and self._downloader.failed and findings.verdict == Verdict.NEEDS_INFO
        if self._task.commands or not lost:
            self._update(findings=findings)

    def _as_commanded(self, report: Report, own: Case, unchanged: bool) -> Case:
        """What earlier commands asked for lasts until the reporter changes their own case."""
        state, rerun = self._state, self._task.rerun
        replacement, posted_by = "", ""
        if rerun:
            was_tried = state.verdict is not None
            replacement, posted_by = self._replacement(rerun[1], own, was_tried)
        if not replacement and unchanged and (earlier := self._command_in(state.script_from)):
            replacement, posted_by = self._replacement(earlier, own, was_tried=True)
        case = own
        if replacement:
            case = read_report(replace(report, replacement=replacement), self._downloader)
            case = case.but(posted_by=posted_by)
        if rerun:
            return effects.as_commanded(case, rerun[1].versions, rerun[1].targets)
        if self._task.new_releases:
            return effects.as_commanded(case, (), state.targets if unchanged else ())
        if self._task.commands:
            options = (state.versions, state.targets) if unchanged else ((), ())
            return effects.as_commanded(case, *options)
        return case

    def _replacement(self, command: Command, own: Case, was_tried: bool) -> tuple[str, str]:
        return effects.replacement_for(command, own, was_tried, self._downloader)

    def _command_in(self, comment_id: int | None) -> Command | None:
        """None if that comment has been deleted, or no longer holds a valid command."""
        issue, comments = self._thread.issue, self._thread.comments
        for comment in comments:
            if issue and comment.id == comment_id and (parsed := commands.parse(comment.body)):
                command = with_posts(parsed, comment, issue, comments)
                return command if isinstance(command, Command) else None
        return None

    def _obey(self, command: Command, case: Case, findings: Findings) -> Findings:
        """Run the command's stage, unless the investigation has just done the same."""
        if command.action == Action.RUN or effects.nothing_to_work_on(command, findings):
            return findings
        order = effects.order_for(command, case, findings)
        steered = command.good or command.bad
        if order.stage.automatic and engine.applies(order.stage, findings) and not steered:
            return findings
        with Lab(case, self._settings, self._progress) as lab:
            if not command.change:
                return engine.run_to_end(order, lab, self._keep)
            change: str | Change = command.change
            with suppress(NoHistory):  # `try_change` gives the reason as its answer.
                change = self._with_builds(read_change(command.change, self._settings))
            tried = try_change(lab, findings, change)
            return findings.but(tried=with_tried(findings.tried, tried))

    def _with_builds(self, change: Change) -> Change:
        folder = self._blobs.folder / "wheels"
        return with_builds(change, self._workflows, self._settings, folder, self._progress)
