"""The folded sections: what a maintainer opens to check the verdict or to start on a fix."""

import re
from dataclasses import dataclass

from bot import wording
from bot.comment import causes, links
from bot.comment.summary import ICONS, bullets, tried
from bot.comment.text import block, code, fold, paragraphs, prose, table
from workers.model.bisection import Step
from workers.model.case import Case
from workers.model.changes import Effect
from workers.model.findings import Findings, Run, Verdict
from workers.model.judgement import Outcome
from workers.model.minimized import Graph
from workers.reasons import count, joined
from workers.reasons.evidence import Bisected, HowRun, LeftOut, Reduced
from workers.reasons.intake import Described
from workers.reasons.titles import Heading, Title

_LARGEST_PICTURE = 12
_MOST_STEPS = 40
_MOST_SUSPECTS = 5


@dataclass(frozen=True)
class Room:
    """How many characters each kind of quoted text may take."""

    log: int
    module: int
    script: int


@dataclass(frozen=True)
class FoldedSections:
    case: Case
    findings: Findings
    room: Room
    page_url: str | None

    def sections(self) -> list[str]:
        """The sections of one bug, the most useful first."""
        return [
            self._for_the_device(),
            self._reproduction(),
            self._regression_test(),
            causes.details(self.findings),
            self._culprit(),
            self._bisection(),
            *self.tried_changes(self._unminimized()),
            self._method(),
            self._logs(),
        ]

    def tried_changes(self, also_undecided: str = "") -> list[str]:
        """Two sections: the changes that decided nothing, and the steps of every change."""
        changes = self.findings.tried
        undecided = (
            tried(one, self.findings) for one in changes if one.result == Effect.CANNOT_TELL
        )
        steps = (
            paragraphs(f"{code(one.change)}:", self._steps(one.steps))
            for one in changes
            if one.steps
        )
        return [
            fold(Title.UNDECIDED(), also_undecided, *undecided),
            fold(Title.HOW_TRIED(), *steps),
        ]

    def _for_the_device(self) -> str:
        if not (run := wording.device_run(self.case, self.findings)):
            return ""
        return fold(
            Title.FOR_DEVICE(),
            self._say(wording.device_instructions(run)),
            self._whole(run.script, "python", self.room.script),
        )

    def _unminimized(self) -> str:
        failed = self.findings.minimized and not self.findings.minimized.script
        return self._say(wording.reduction(self.findings)) if failed else ""

    def _reproduction(self) -> str:
        minimized = self.findings.minimized
        if not minimized or not minimized.script:
            return ""
        needs = ", ".join(map(code, list(minimized.files)[:10]))
        return fold(
            Title.MINIMAL() if needs else Title.MINIMAL_ALONE(),
            self._say(wording.confirmation(minimized)),
            _picture(minimized.graph_after),
            self._whole(minimized.script, "python", self.room.script),
            needs and Reduced.OPENS(files=needs, elsewhere=self._elsewhere()),
        )

    def _regression_test(self) -> str:
        minimized = self.findings.minimized
        if not minimized or not minimized.script or not minimized.regression_test:
            return ""
        alone, patch = minimized.regression_test, minimized.test_patch
        test = self._whole(alone, "python", self.room.script)
        return fold(
            Title.REGRESSION_TEST(),
            self._say(wording.about_the_test(minimized)),
            self._whole(patch, "diff", self.room.script) if patch else "",
            fold(Title.TEST_ALONE(), test) if patch else test,
        )

    def _culprit(self) -> str:
        culprit = self.findings.culprit
        if not culprit or not culprit.before:
            return ""
        diff = wording.module_diff(culprit)
        entry = Title.GUILTY_WITH_BOTH if culprit.after else Title.GUILTY_WITH_BEFORE
        modules = ((Title.BEFORE(), culprit.before), (Title.AFTER(), culprit.after))
        return fold(
            entry(kind=wording.kind_of_step(culprit)),
            self._say(wording.guilt(culprit)),
            block(diff, "diff") if 0 < len(diff) <= self.room.module else "",
            *(
                fold(title, self._whole(module, "python", self.room.module))
                for title, module in modules
                if module
            ),
        )

    def _bisection(self) -> str:
        bisection = self.findings.bisection
        if not bisection:
            return ""
        title, found = Title.BISECTION(), ""
        if commit := bisection.commit:
            found = Bisected.CONFIRMED(commit=f"{links.commit(commit)} {code(commit.subject)}")
        elif suspects := bisection.suspects[:_MOST_SUSPECTS]:
            title = Title.BISECTION_UNCONFIRMED(suspects=count(len(suspects), "suspect"))
            found = f"{Bisected.SUSPECTS()}\n\n" + "\n".join(
                f"1. {links.commit(s.commit)} {code(s.commit.subject)}: {prose(s.reason)}"
                for s in suspects
            )
        return fold(
            title,
            self._say(wording.search(self.findings)),
            found,
            "" if bisection.timeouts else self._say(bisection.evidence),  # else it is at the top
            self._steps(bisection.steps),
        )

    def _steps(self, steps: tuple[Step, ...]) -> str:
        rows = [
            [
                str(number),
                self._say(step.label),
                f"{ICONS[step.outcome]} {prose(result, 120)}",
            ]
            for number, (step, result) in enumerate(wording.step_results(steps), 1)
        ]
        cut = len(rows) > _MOST_STEPS
        header = (Heading.STEP(), Heading.BUILD(), Heading.OUTCOME())
        return paragraphs(
            LeftOut.STEPS(count=_MOST_STEPS, elsewhere=self._elsewhere()) if cut else "",
            table(header, rows[-_MOST_STEPS:]) if rows else "",
        )

    def _method(self) -> str:
        findings, program = self.findings, self.findings.program
        if not findings.runs:
            return ""
        what = program.description if program else Described.REPORT()
        changes = program.changes if program else ()
        ports: dict[str, dict[str, None]] = {}
        for run in findings.runs:
            if run.port_diff:
                ports.setdefault(run.port_diff, {})[run.version] = None
        lacking = () if findings.verdict == Verdict.NEEDS_INFO else self.case.missing
        ours = program and program.origin == "driver" and len(program.source) <= self.room.module
        return fold(
            Title.METHOD_AND_CHANGES() if changes or ports else Title.METHOD(),
            prose(HowRun.RAN(program=what)),
            bullets(changes),
            block(program.source, "python") if program and ours else "",
            *(
                paragraphs(
                    self._say(HowRun.PORTED(versions=joined(*versions, separator=", "))),
                    self._whole(diff, "diff", self.room.module),
                )
                for diff, versions in ports.items()
            ),
            paragraphs(Title.UNUSED(), bullets(lacking)) if lacking else "",
            bullets(self._packages()),
            HowRun.COMMUNITY_BUILD() if any(run.community for run in findings.runs) else "",
        )

    def _packages(self) -> list[str]:
        packages = {run.version: run.packages for run in self.findings.runs if run.packages}
        lines = []
        for version, used in reversed(packages.items()):
            listed = ", ".join(f"{name} {value}" for name, value in used.items())
            line = HowRun.PACKAGES(version=version, packages=listed)
            lines.append(wording.labelled(self.findings, line))
        return lines

    def _logs(self) -> str:
        """For each target, the logs of the newest failing run and the newest undecided one."""
        shown = wording.targets(self.findings)
        newest: dict[tuple[str, Outcome], Run] = {
            (run.target, run.outcome): run
            for run in self.findings.runs
            if run.log.strip() and run.outcome != Outcome.PASSED and run.target in shown
        }
        if not newest:
            return ""
        if not self.room.log:
            return LeftOut.LOGS(elsewhere=self._elsewhere())
        parts: list[str] = []
        for run in sorted(newest.values(), key=lambda run: run.outcome != Outcome.REPRODUCED):
            cut = len(run.log) > self.room.log
            tail = run.log[-self.room.log :]
            title = self._say(joined(run.version, f"`{run.target}`", separator=", "))
            parts.append((Title.END_OF_LOG if cut else Title.LOG)(run=title))
            parts.append(block(tail.partition("\n")[2].strip("\n") or tail if cut else tail))
        return fold(Title.LOGS(), *parts)

    def _say(self, sentence: str) -> str:
        return prose(wording.labelled(self.findings, sentence), 1500)

    def _whole(self, text: str, language: str, room: int) -> str:
        """The whole code if it fits, and otherwise where to get it. Code is never cut short."""
        if len(text) <= room:
            return block(text, language)
        return LeftOut.CODE(elsewhere=self._elsewhere())

    def _elsewhere(self) -> str:
        return LeftOut.ON_PAGE(url=self.page_url) if self.page_url else LeftOut.WITH_OUT()


def _picture(graph: Graph | None) -> str:
    if not graph or not 1 < len(graph.operators) <= _LARGEST_PICTURE:
        return ""
    lines = ["flowchart LR"]
    for index, operator in enumerate(graph.operators):
        label = re.sub(r"[^A-Za-z0-9_.]", "_", operator[:40]) or "_"
        lines.append(f'  n{index}["{label}"]')
    lines += [f"  n{source} --> n{sink}" for source, sink in dict.fromkeys(graph.edges)]
    return block("\n".join(lines), "mermaid")
