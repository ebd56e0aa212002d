"""What trying, reviewing and comparing changes found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum

from pydantic import AliasChoices, Field

from workers.model.judgement import Outcome
from workers.model.value import Value
from workers.reasons import Sentence
from workers.reasons.changes import Unchecked

MOST_REGRESSIONS = 30
MOST_FIXES = 10
"""Causes that a comparison looks into."""


class Effect(StrEnum):
    """Of a change on one case."""

    FIXES = "fixes"
    DOES_NOT_FIX = "does-not-fix"
    CANNOT_TELL = "cannot-tell"
    CHANGES_FAILURE = "changes-failure"
    BREAKS = "breaks"
    STILL_PASSES = "still-passes"

    @property
    def outcome(self) -> Outcome:
        """The answer to the one question that a report asks: is its failure gone?"""
        answers = {Effect.FIXES: Outcome.PASSED, Effect.DOES_NOT_FIX: Outcome.REPRODUCED}
        return answers.get(self, Outcome.INCONCLUSIVE)

    @property
    def is_bad_news(self) -> bool:
        """True if the case is known to fail with the change."""
        return self in (Effect.DOES_NOT_FIX, Effect.CHANGES_FAILURE, Effect.BREAKS)


class PullRequest(Value):
    """A pull request, as GitHub describes it."""

    repository: str
    """The `owner/name` that it was opened on. Issue numbers in its text are that repository's."""
    number: int
    head: str | None = None
    """The commit that GitHub names. Nothing is run if fetching gives another one."""
    base_branch: str | None = None
    """The branch that it is to be merged into. None means the nearest main or release branch."""
    description: str = ""
    clone_url: str = ""
    """Where it is fetched from. Empty means `TVM_REPRO_TVM_GIT`."""

    @property
    def name(self) -> str:
        return f"#{self.number}"


class Suite(StrEnum):
    ONNX = "onnx"
    STORED = "stored"


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not-run"


class OwnTest(Value):
    """A test that a change adds or edits."""

    name: str
    before: Status
    after: Status
    summary: Sentence = ""
    """Its error with the change, or why it was not run."""
    error_before: Sentence = ""
    added: bool = False
    on_releases: bool = False
    """The change is native, so this ran on the releases that the Review names instead."""


class Difference(Value):
    """A test, a stored reproduction or a generated case that fails on one side, or on both."""

    name: str
    """The name of the test, `owner/repo#N`, or the generated call."""
    summary: Sentence
    """Its failure, on the side that fails."""
    cause: str = ""
    """The same for those that fail alike."""
    commit: str | None = None
    """Only when running this very case without and with the commit confirmed it."""
    suspects: tuple[str, ...] = ()
    """Where no commit is confirmed, the likeliest."""
    script: str | None = None
    """A minimal reproduction. That of a generated case is a test too."""


def by_cause(differences: Iterable[Difference]) -> list[list[Difference]]:
    """The largest group first."""
    groups = defaultdict(list)
    for each in differences:
        groups[each.cause or each.name].append(each)
    return sorted(groups.values(), key=len, reverse=True)


class Review(Value):
    change: str
    sha: str | None = None
    base: str | None = None
    """The release that it was tried on."""
    without: Sentence = ""
    having: Sentence = ""
    release_without: str | None = None
    release_having: str | None = None
    """For a native change: a release that lacks it, and the first one that has it."""
    tests: tuple[OwnTest, ...] = ()
    fixes: tuple[Difference, ...] = ()
    breaks: tuple[Difference, ...] = ()
    still_fails: tuple[Difference, ...] = Field(
        (), validation_alias=AliasChoices("still_fails", "unfixed")
    )
    """Issues that it says it fixes, and cases with the bug that it mends elsewhere."""
    node_tests: int = 0
    reproductions: int = 0
    existing_tests: int = 0
    generated: int = Field(0, validation_alias=AliasChoices("generated", "variants"))
    """How many of each were run."""
    out_of_time: bool = False
    """It stopped at its time limit. `unchecked` then starts with what was left out."""
    unchecked: tuple[Sentence, ...] = ()

    @property
    def is_bad_news(self) -> bool:
        fails_own = any(test.after == Status.FAILED for test in self.tests)
        return bool(fails_own or self.breaks or self.still_fails)


class Comparison(Value):
    old: Sentence
    new: Sentence
    regressed: tuple[Difference, ...] = ()
    fixed: tuple[Difference, ...] = ()
    ran: int = 0
    undecided: int = 0
    """How many of those gave no answer. `unchecked` says why."""
    reproductions: tuple[str, ...] = ()
    """The names of the stored reproductions among those that ran."""
    left_out: tuple[Sentence, ...] = ()
    """Why it does not cover every case. The headline says these."""
    unchecked: tuple[Sentence, ...] = ()

    def causes(self) -> list["Comparison"]:
        """One for each group that is to be looked into, regressions first."""
        nothing = Comparison(old=self.old, new=self.new)
        regressed, fixed = by_cause(self.regressed), by_cause(self.fixed)
        found = [nothing.but(regressed=tuple(group)) for group in regressed[:MOST_REGRESSIONS]]
        found += [nothing.but(fixed=tuple(group)) for group in fixed[:MOST_FIXES]]
        if left := len(regressed) + len(fixed) - len(found):
            found[-1] = found[-1].but(unchecked=(Unchecked.NO_CAUSE(count=left),))
        return found


def merged(parts: Sequence[Comparison]) -> Comparison:
    """What a later part says of a case stands."""

    def by_name(differences: Iterable[Difference]) -> tuple[Difference, ...]:
        latest = {each.name: each for each in differences}
        return tuple(latest[name] for name in sorted(latest))

    return parts[0].but(
        regressed=by_name(each for part in parts for each in part.regressed),
        fixed=by_name(each for part in parts for each in part.fixed),
        ran=sum(part.ran for part in parts),
        undecided=sum(part.undecided for part in parts),
        reproductions=tuple(name for part in parts for name in part.reproductions),
        left_out=tuple(dict.fromkeys(said for part in parts for said in part.left_out)),
        unchecked=tuple(dict.fromkeys(said for part in parts for said in part.unchecked)),
    )


class Part(Value):
    """As much of a comparison of two releases as one worker takes at a time."""

    old: str
    new: str
    only: str = ""
    """Run none of the node tests that match this, but split them into further parts."""
    tests: tuple[str, ...] = ()
    cause: Comparison | None = None
    """Differences to look into."""


class PartDone(Value):
    found: Comparison
    further: tuple[Part, ...] = ()
