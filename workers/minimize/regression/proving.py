"""Makes a test of the best draft that cold runs confirm."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event

from workers.judge import plain, strict
from workers.minimize.candidate import Candidate
from workers.minimize.problem import Problem
from workers.minimize.publish.confirming import (
    PATCHED_FILE,
    TEST,
    TEST_FILE,
    TEST_THEN_PATCH,
    Confirmer,
)
from workers.minimize.publish.reproduction import Publication
from workers.minimize.regression import text
from workers.minimize.regression.drafts import Draft, drafts
from workers.minimize.regression.location import locate
from workers.minimize.regression.patch import UpstreamTestFile
from workers.model.case import Kind, Program
from workers.model.findings import Findings, Run
from workers.model.judgement import Outcome
from workers.model.minimized import Minimized
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.porting import port

_WHAT_IS_TESTED = {
    Kind.EXCEPTION: "does_not_raise",
    Kind.WRONG_RESULT: "is_correct",
    Kind.CRASH: "does_not_crash",
    Kind.HANG: "terminates",
}


def with_regression_test(
    problem: Problem, findings: Findings, found: Publication, result: Minimized, unwanted: Event
) -> Minimized:
    """The result with a test for the newest release that can run the case, if one is confirmed.

    Once `unwanted` is set, no further draft is tried.
    """
    problem.lab.progress("Writing the regression test")
    told = (r for r in findings.runs[::-1] if r.outcome != Outcome.INCONCLUSIVE)
    newest = next(run for run in told if run.target == findings.target)
    has_fix = newest.outcome == Outcome.PASSED and not newest.refused
    working = Build(version=newest.version) if has_fix else problem.bug.passing
    for draft in drafts(problem, found, working):
        if unwanted.is_set():
            break
        guilty = findings.culprit.pass_name if findings.culprit else None
        ending = strict.ending_error(draft.shown.observation)
        frames = ending.frames if ending else draft.shown.observation.stack
        topic, location = locate(draft.source, findings.target, guilty, frames)
        prover = _Prover(problem, draft, newest, found.files, topic, location)
        if not (test := prover.confirmed()):
            continue
        result = result.but(
            regression_test=test,
            test_location=location,
            test_passes_on=newest.version if newest.outcome == Outcome.PASSED else None,
            test_notices_spoiled=draft.notices_spoiled and not newest.refused,
        )
        if (file := prover.file) and (function := prover.fitting(file, test)):
            return result.but(test_patch=file.patch(function), test_patch_base=file.commit)
        break
    return result


@dataclass
class _Prover:
    problem: Problem
    draft: Draft
    newest: Run
    files: dict[str, bytes]
    topic: str
    location: str | None
    _passed: set[str] = field(default_factory=set)
    """The test files that have passed on the newest release."""

    @cached_property
    def file(self) -> UpstreamTestFile | None:
        """TVM's own file for the test. A test that needs data files gets no patch."""
        settings = self.problem.lab.settings
        return None if self.files else UpstreamTestFile.read(settings, self.location)

    def confirmed(self) -> str | None:
        """The test file, if it fails while the bug is there and passes where it is not."""
        if self.newest.refused:
            tests = filter(self._passes_with_patch, map(self._as_test, self._expecting_refusal()))
            return next(filter(self._fails_unrefused, tests), None)
        as_it_failed = self._as_test(self.draft.source)
        with ThreadPoolExecutor(1) as beside:
            fails = beside.submit(self._confirmer(as_it_failed).fails, TEST)
            if self.newest.outcome == Outcome.PASSED:
                tests = filter(self._passes_with_patch, map(self._as_test, self._for_newest()))
                test = next(tests, None)
            else:
                test = as_it_failed if self._confirmer(as_it_failed).passes(TEST) else None
        return test if fails.result() else None

    def fitting(self, file: UpstreamTestFile, test: str) -> str | None:
        """A test function that works in TVM's own file: with its helper, or else the test's own."""
        is_fixed, helper = self.newest.outcome == Outcome.PASSED, self._with_helper
        if helper and (not is_fixed or self._passes(file.with_only(helper))):
            return helper
        function = file.function_for(test)
        # The stand-alone test has been seen to fail already, and an old release may not be
        # able to load today's file.
        if is_fixed:
            return function if self._passes(file.with_only(function)) else None
        return function if self._shows_the_bug(file, function) else None

    @cached_property
    def _with_helper(self) -> str | None:
        """The test function for the helper in TVM's own file, if that shows the bug."""
        source, is_hang = self.draft.helper_test, self.problem.bug.kind == Kind.HANG
        if not (self.file and source) or self.newest.refused or is_hang:
            return None
        function = self.file.function_for(self._as_test(source))
        return function if self._shows_the_bug(self.file, function) else None

    def _what_is_tested(self) -> str:
        if self.newest.refused:
            return "is_refused"
        if self.problem.bug.is_leak:
            return "does_not_leak"
        return (
            "matches_reference" if self.draft.compares else _WHAT_IS_TESTED[self.problem.bug.kind]
        )

    def _as_test(self, source: str) -> str:
        name = "_".join(filter(None, (self.topic, self._what_is_tested())))
        return text.pytest_file(
            source, name, self.problem.bug.watchdog_seconds, self.problem.lab.case.link
        )

    def _for_newest(self) -> list[str]:
        return list(dict.fromkeys([self.draft.ported(self.newest.version), self.draft.source]))

    def _expecting_refusal(self) -> Iterator[str]:
        build = Build(version=self.newest.version)
        for source in self._for_newest():
            run = self.problem.run_on(build, Candidate(source), porting=False)
            if run.judgement.refused and (error := strict.ending_error(run.observation)):
                yield text.expecting_refusal(source, error)

    def _confirmer(self, test: str, patched: str = "") -> Confirmer:
        files = {TEST_FILE: test.encode()} | ({PATCHED_FILE: patched.encode()} if patched else {})
        return Confirmer(self.problem, self.draft.shown, self.files | files)

    def _run(self, version: str, test: str) -> Observation:
        return self._confirmer(test).run(Build(version=version), TEST)

    def _passes(self, test: str) -> bool:
        """On the newest release. A test that pytest skips has not passed."""
        return test in self._passed or _passes_in(self._run(self.newest.version, test)) == 1

    def _passes_with_patch(self, test: str) -> bool:
        """The same, and the likeliest patch is tried after it, which saves importing TVM again."""
        if self.file:
            patched = self.file.with_only(self._with_helper or self.file.function_for(test))
            newest = Build(version=self.newest.version)
            if _passes_in(self._confirmer(test, patched).run(newest, TEST_THEN_PATCH)) == 2:
                self._passed |= {test, patched}
        return self._passes(test)

    def _fails_unrefused(self, test: str) -> bool:
        version = self.problem.bug.failing.version
        return not plain.succeeds(self._run(version, port(Program(source=test), version).source))

    def _shows_the_bug(self, file: UpstreamTestFile, function: str) -> bool:
        bug = self.problem.bug
        ported = port(Program(source=file.with_only(function)), bug.failing.version).source
        seen = self.problem.run(Candidate(ported, lifted=True))
        return bool(strict.ending_failure(seen, bug.expectation, bug.kind, None))


def _passes_in(seen: Observation) -> int:
    """How many of pytest's sessions passed their one test, in a run that ended well."""
    return seen.stdout.count("1 passed") if plain.succeeds(seen) else 0
