"""Makes a test of the best draft that cold runs confirm."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from workers.judge import plain, strict
from workers.minimize.candidate import Candidate
from workers.minimize.problem import Problem
from workers.minimize.publish.confirming import TEST, Confirmer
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
    problem: Problem,
    findings: Findings,
    pool: ThreadPoolExecutor,
    found: Publication,
    result: Minimized,
) -> Minimized:
    """The result with a test for the newest release that can run the case, if one is confirmed."""
    problem.lab.progress("Writing the regression test")
    told = (r for r in findings.runs[::-1] if r.outcome != Outcome.INCONCLUSIVE)
    newest = next(run for run in told if run.target == findings.target)
    has_fix = newest.outcome == Outcome.PASSED and not newest.refused
    working = Build(version=newest.version) if has_fix else problem.bug.passing
    for draft in drafts(problem, found, working):
        prover = _Prover(problem, draft, newest, found.files)
        guilty = findings.culprit.pass_name if findings.culprit else None
        ending = strict.ending_error(draft.shown.observation)
        frames = ending.frames if ending else draft.shown.observation.stack
        topic, location = locate(draft.source, findings.target, guilty, frames)
        name = "_".join(filter(None, (topic, prover.what_is_tested())))
        file = None if found.files else UpstreamTestFile.read(problem.lab.settings, location)
        with ThreadPoolExecutor(1) as beside:  # It does not depend on the stand-alone test.
            with_helper = beside.submit(prover.fitting_helper, file, name)
            if not (test := prover.confirmed(name, pool)):
                continue
        result = result.but(
            regression_test=test,
            test_location=location,
            test_passes_on=newest.version if newest.outcome == Outcome.PASSED else None,
            test_notices_spoiled=draft.notices_spoiled and not newest.refused,
        )
        if file and (fitting := with_helper.result() or prover.fitting(file, test)):
            return result.but(test_patch=file.patch(fitting), test_patch_base=file.commit)
        break
    return result


@dataclass(frozen=True)
class _Prover:
    problem: Problem
    draft: Draft
    newest: Run
    files: dict[str, bytes]

    def what_is_tested(self) -> str:
        if self.newest.refused:
            return "is_refused"
        if self.problem.bug.is_leak:
            return "does_not_leak"
        return (
            "matches_reference" if self.draft.compares else _WHAT_IS_TESTED[self.problem.bug.kind]
        )

    def _as_test(self, source: str, name: str) -> str:
        return text.pytest_file(
            source, name, self.problem.bug.watchdog_seconds, self.problem.lab.case.link
        )

    def confirmed(self, name: str, pool: ThreadPoolExecutor) -> str | None:
        """The test file, if it fails while the bug is there and passes where it is not."""
        write = partial(self._as_test, name=name)
        if self.newest.refused:
            tests = map(write, self._expecting_refusal())
            return next((t for t in tests if self._passes(t) and self._fails_unrefused(t)), None)
        as_it_failed = write(self.draft.source)
        fails = pool.submit(self._confirmer(as_it_failed).fails, TEST)
        if self.newest.outcome == Outcome.PASSED:
            test = next(filter(self._passes, map(write, self._for_newest())), None)
        else:
            test = as_it_failed if self._confirmer(as_it_failed).passes(TEST) else None
        return test if fails.result() else None

    def fitting_helper(self, file: UpstreamTestFile | None, name: str) -> str | None:
        """The test function that uses the helper of TVM's own file, if it works there."""
        source, bug = self.draft.helper_test, self.problem.bug
        if not (file and source) or self.newest.refused or bug.kind == Kind.HANG:
            return None
        return self.fitting(file, self._as_test(source, name), is_new=True)

    def fitting(self, file: UpstreamTestFile, test: str, *, is_new: bool = False) -> str | None:
        """The function of a stand-alone test, if it works in TVM's own file."""
        is_fixed = self.newest.outcome == Outcome.PASSED
        source = file.with_only(function := file.function_for(test))
        # The stand-alone test has been seen to fail already, and an old release may not be
        # able to load today's file.
        if (is_new or not is_fixed) and not self._shows_the_bug(source):
            return None
        return function if not is_fixed or self._passes(source) else None

    def _for_newest(self) -> list[str]:
        return list(dict.fromkeys([self.draft.ported(self.newest.version), self.draft.source]))

    def _expecting_refusal(self) -> Iterator[str]:
        build = Build(version=self.newest.version)
        for source in self._for_newest():
            run = self.problem.run_on(build, Candidate(source), porting=False)
            if run.judgement.refused and (error := strict.ending_error(run.observation)):
                yield text.expecting_refusal(source, error)

    def _confirmer(self, test: str) -> Confirmer:
        files = self.files | {"test_regression.py": test.encode()}
        return Confirmer(self.problem, self.draft.shown, files)

    def _run(self, version: str, test: str) -> Observation:
        return self._confirmer(test).run(Build(version=version), TEST)

    def _passes(self, test: str) -> bool:
        """On the newest release. A test that pytest skips has not passed."""
        seen = self._run(self.newest.version, test)
        return plain.succeeds(seen) and "1 passed" in seen.stdout

    def _fails_unrefused(self, test: str) -> bool:
        version = self.problem.bug.failing.version
        return not plain.succeeds(self._run(version, port(Program(source=test), version).source))

    def _shows_the_bug(self, source: str) -> bool:
        bug = self.problem.bug
        ported = port(Program(source=source), bug.failing.version).source
        seen = self.problem.run(Candidate(ported, lifted=True))
        return bool(strict.ending_failure(seen, bug.expectation, bug.kind, None))
