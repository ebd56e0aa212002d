"""One investigation from the command line, from its source to its result."""

import json
from collections.abc import Sequence
from pathlib import Path

from bot.cli.output import as_object, prepare_folder, save
from bot.cli.progress import Progress
from bot.cli.remembered import RememberedCase, remember
from bot.cli.source import comma_list, parse_links, read_source, source_name, with_shapes
from bot.downloads import Downloader
from bot.wording import headline
from workers import engine
from workers.blobs import BlobStore
from workers.errors import BadInput
from workers.model.findings import Findings
from workers.model.order import Order, Stage
from workers.settings import WorkerSettings
from workers.trials.lab import Lab
from workers.versions.catalog import Catalog


class Session:
    def __init__(
        self,
        source: str,
        links: list[str],
        fetch: bool,
        versions: str,
        targets: str,
        out: Path | None,
        shapes: Sequence[str] = (),
    ) -> None:
        self.progress = Progress()
        self._settings = WorkerSettings()
        self._blobs = BlobStore(self._settings)
        self._catalog = Catalog(self._settings)
        self._source, self._out = source, out
        self._announced = False
        local = parse_links(links)
        releases = tuple(dict.fromkeys(map(self._release, comma_list(versions))))
        case = read_source(source, Downloader(self._blobs, links=local, fetch=fetch))
        self._case = with_shapes(case, shapes).but(
            versions=releases or case.versions, targets=comma_list(targets) or case.targets
        )
        if out:
            prepare_folder(out, inputs=[Path(source), *local.values()])

    def investigate(self, *, bisect: bool, minimize: bool, locate: bool = True) -> Findings:
        return engine.investigate(
            self._case,
            self._settings,
            bisect=bisect,
            minimize=minimize,
            locate=locate,
            progress=self.progress,
            on_findings=self._keep,
        )

    def steer(
        self, stage: Stage, *, good: str | None, bad: str | None, change: str | None
    ) -> Findings:
        """The matrix, then one stage as a maintainer's command would order it."""
        good, bad = good and self._release(good), bad and self._release(bad)
        if good and good == bad:
            raise BadInput(f"--good and --bad are the same release, {good}. Give two that differ.")
        order = Order(stage=stage, case=self._case, good=good, bad=bad, change=change)
        with Lab(self._case, self._settings, self.progress) as lab:
            findings = engine.run_stage(Order(stage=Stage.MATRIX, case=self._case), lab)
            self._keep(findings)
            if not findings.verdict.reproduced:
                self.progress(f"Nothing to {stage}, since no version reproduces it")
                return findings
            return engine.run_to_end(order.but(findings=findings), lab, self._keep)

    def show(self, findings: Findings, as_json: bool, *, steps: bool = False) -> None:
        self._keep(findings)
        self._remember(findings)
        if as_json:
            print(json.dumps(as_object(self._case, findings), indent=2))
        else:
            from bot.cli.terminal import print_result

            print_result(self._case, findings, self._out, steps=steps)

    def _remember(self, findings: Findings) -> None:
        bugs = [part.findings for part in findings.parts] or [findings]
        if any(bug.verdict.reproduced for bug in bugs):
            kept = RememberedCase(
                name=source_name(self._source), case=self._case, findings=findings
            )
            remember(self._settings.home, kept)

    def _release(self, version: str) -> str:
        return self._catalog.get(version).version

    def _keep(self, findings: Findings) -> None:
        """After each stage, so that a fault or Ctrl-C in a later one loses nothing."""
        if not self._announced:
            self._announced = True
            self.progress(headline(findings))
        if self._out:
            save(self._case, findings, self._blobs, self._out)
