"""Investigate one existing issue after another. Results are stored, so a run can resume."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from bot import duplicates
from bot.backlog.report import Entry
from bot.downloads import Downloader
from bot.github.client import GitHub
from bot.github.errors import RateLimited
from bot.github.reports import fetch_report
from bot.github.values import Issue
from bot.intake import read_report
from bot.settings import Settings
from bot.store import Store
from bot.store.tables import Investigation
from workers import engine
from workers.blobs import BlobStore
from workers.errors import BadInput, Fault
from workers.model.case import Case
from workers.model.findings import Findings
from workers.model.order import Stage
from workers.versions.catalog import Catalog

T = TypeVar("T")


@dataclass(frozen=True)
class BacklogPlan:
    versions: tuple[str, ...] = ()
    bisect: bool = False
    minimize: bool = False
    again: bool = False
    post: bool = False


class Triage:
    def __init__(
        self, settings: Settings, store: Store, plan: BacklogPlan, progress: Callable[[str], None]
    ) -> None:
        self._settings, self._store, self._plan, self._progress = settings, store, plan, progress
        self._github = GitHub(settings)
        self._downloader = Downloader(
            BlobStore(settings), links=settings.links, fetch=settings.fetch
        )
        catalog = Catalog(settings)
        self._versions = tuple(catalog.get(version).version for version in plan.versions)
        self._matrix = {*self._versions} or {r.version for r in catalog.default_matrix()}

    def issues(self, repository: str, label: str) -> list[Issue]:
        found = self._patiently(lambda: self._github.repository(repository))
        self._store.note_repository(found, repository)
        return self._patiently(lambda: list(self._github.issues(repository, label=label)))

    def check(self, issue: Issue) -> Entry:
        """Investigate one issue. If that fails, its entry says why, and a later run retries."""
        known, post = self._store.find(issue), self._plan.post
        if known and known.retracted:
            return Entry(issue, retracted=True)
        try:
            case, findings = self._investigate(issue, known)
        except (BadInput, Fault) as error:
            return Entry(issue, problem=str(error))
        fresh = not known or findings is not known.findings
        # The Findings of a posted comment are replaced only if the comment is updated too.
        if (fresh and post) if known and known.public else (fresh or post):
            self._store.record(issue, case, findings, keys=duplicates.keys(findings), post=post)
        return Entry(issue, case, findings)

    def _investigate(self, issue: Issue, known: Investigation | None) -> tuple[Case, Findings]:
        earlier = None
        if known and known.case and known.findings and self._is_enough(known.findings):
            earlier = known.case, known.findings
            untouched = known.updated_at > issue.updated_at + 1  # GitHub's times are whole seconds
            # The first release ran nothing for a request or a question, so those are read again.
            was_run = known.findings.runs or known.case.is_bug_report
            if untouched and was_run and known.case.versions == self._versions:
                return earlier
        report = self._patiently(lambda: fetch_report(self._github, issue))
        report = replace(report, replacement=known.replacement if known else "")
        case = read_report(report, self._downloader).but(versions=self._versions)
        if earlier and earlier[0].fingerprint() == case.fingerprint():
            return earlier
        return case, engine.investigate(
            case,
            self._settings,
            bisect=self._plan.bisect,
            minimize=self._plan.minimize,
            progress=self._progress,
        )

    def _is_enough(self, findings: Findings) -> bool:
        """True if stored Findings cover every release and stage that this run asks for."""
        if self._plan.again:
            return False
        if findings.runs and not self._matrix <= {run.version for run in findings.runs}:
            return False
        unbisected = self._plan.bisect and not (findings.bisection or findings.culprit)
        unminimized = self._plan.minimize and not findings.minimized
        return not (engine.applies(Stage.MINIMIZE, findings) and (unbisected or unminimized))

    def _patiently(self, request: Callable[[], T]) -> T:
        seconds = 0.0
        while True:
            try:
                return request()
            except RateLimited as limit:
                seconds = max(1, limit.pause(seconds))
                self._progress(f"Waiting {seconds:.0f} s for GitHub's rate limit")
                time.sleep(seconds)
