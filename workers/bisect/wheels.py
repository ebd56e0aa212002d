"""Searches with an operator's own wheels, one per commit, which can confirm a native change."""

import logging
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from workers.bisect.builds.binary_search import BinarySearch
from workers.bisect.builds.experiments import Experiment
from workers.bisect.builds.runner import Bench, OutOfTime, Setup
from workers.history.changes import Change
from workers.history.span import Span
from workers.model.judgement import Outcome
from workers.model.trial import Build
from workers.reasons.bisect import Label, Method

log = logging.getLogger(__name__)


class CommitWheels:
    """A folder of wheels named for their commits, or a command that prints a commit's wheel."""

    def __init__(self, setting: str) -> None:
        self._setting = setting
        folder = Path(setting).expanduser()
        self.is_folder = os.path.isdir(folder)  # noqa: PTH112 (a long command is no error here)
        self._named = {
            name: wheel.absolute()
            for wheel in (sorted(folder.rglob("*.whl")) if self.is_folder else [])
            for name in re.findall(r"[0-9a-f]{7,40}", str(wheel.relative_to(folder)))
        }

    def in_folder(self, commit: str) -> Path | None:
        return next(filter(None, (self._named.get(commit[:n]) for n in range(40, 6, -1))), None)

    def get(self, commit: str, seconds: float) -> Path | None:
        """Raises OutOfTime."""
        return self.in_folder(commit) if self.is_folder else self._from_command(commit, seconds)

    def _from_command(self, commit: str, seconds: float) -> Path | None:
        if seconds <= 0:
            raise OutOfTime
        try:
            process = subprocess.Popen(
                [*shlex.split(self._setting), commit],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            log.warning("TVM_REPRO_COMMIT_WHEELS is neither a folder nor a command: %s", error)
            return None
        with process:
            try:
                printed = os.fsdecode(process.communicate(timeout=seconds)[0])
            except subprocess.TimeoutExpired:
                raise OutOfTime from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        wheel = printed.strip().rpartition("\n")[2]
        found = process.returncode == 0 and wheel.endswith(".whl") and Path(wheel).is_file()
        return Path(wheel).absolute() if found else None


class WheelSearch:
    """State n is TVM after the first n changes. Docs-only commits after it are the same state."""

    def __init__(
        self,
        bench: Bench,
        wheels: CommitWheels,
        span: Span,
        releases: tuple[str, str],
        old: Outcome,
    ) -> None:
        self._bench = bench
        self._wheels = wheels
        self._span = span
        self._releases = releases
        self._found: dict[int, tuple[str, Path] | None] = {}
        changed = {change.sha for change in span.changes}
        self._commits = [[span.base]]
        for sha in span.line:
            if sha in changed:
                self._commits.append([])
            self._commits[-1].append(sha)
        self._states = [
            state
            for state, commits in enumerate(self._commits)
            if not wheels.is_folder or any(map(wheels.in_folder, commits))
        ]
        self._search = BinarySearch(len(self._states), old, self._probe)

    @property
    def told(self) -> bool:
        return any(outcome != Outcome.INCONCLUSIVE for outcome in self._search.known.values())

    @property
    def remaining(self) -> list[Change]:
        """The commits between the two nearest wheels that differ."""
        low, high = self._search.gap
        first = self._states[low] if low >= 0 else 0
        last = self._states[high] if high < len(self._states) else None
        return self._span.changes[first:last]

    def search(self, likeliest: Change) -> Experiment | None:
        """The wheels before and after the one commit that remains. Raises OutOfTime."""
        after = self._span.changes.index(likeliest) + 1
        self._search.visit([self._states.index(n) for n in (after - 1, after) if n in self._states])
        low, high = self._search.settle(patience=3)
        if len(self.remaining) != 1 or low < 0 or high == len(self._states):
            return None
        release = self._nearest(self._states[high])
        before, later = (self._setup(self._states[n], release) for n in (low, high))
        method = Method.WHEELS()
        return Experiment(before, later, method, historical=True) if before and later else None

    def _probe(self, positions: Sequence[int]) -> list[Outcome]:
        setups = [self._setup(self._states[n], self._nearest(self._states[n])) for n in positions]
        results = iter(self._bench.run(*filter(None, setups)))
        return [next(results).outcome if setup else Outcome.INCONCLUSIVE for setup in setups]

    def _nearest(self, state: int) -> str:
        return self._releases[state * 2 >= len(self._commits)]

    def _setup(self, state: int, release: str) -> Setup | None:
        if state not in self._found:
            commits = self._commits[state]
            commit = next(filter(self._wheels.in_folder, commits), commits[0])
            with self._bench.on_the_clock() as seconds:
                wheel = self._wheels.get(commit, seconds)
            self._found[state] = (commit, wheel) if wheel else None
        if found := self._found[state]:
            return Setup(Label.WHEEL(change=found[0][:7]), Build(version=release, wheel=found[1]))
        return None
