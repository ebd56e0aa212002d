"""What the commit search, and trying a change, have to say."""

from enum import StrEnum

from workers.reasons.catalog import ReasonCatalog


def sentence(*clauses: str) -> str:
    text = "; ".join(clauses)
    return f"{text[:1].upper()}{text[1:]}."


class History(ReasonCatalog):
    """Why TVM's history cannot answer."""

    TURNED_OFF = "No commit was looked for, because the commit search is turned off."
    UNREADABLE = "The folder that TVM_REPRO_TVM_GIT names cannot be read. {cause}"
    NOT_CLONED = "TVM's repository could not be cloned. {cause}"
    BEING_CLONED = "Another worker is still cloning TVM's repository."
    NO_ROOM = "The cache cannot hold TVM's repository: {cause}."
    NO_GIT = "git is not installed."
    GIT_SILENT = "git gave no answer in {seconds:.0f} s."
    GIT_FAILED = "git says: {complaint}."
    NO_MAIN = "The clone has no branch named main."
    NO_TAG = "The clone has no tag for {version}."
    NO_OBJECT = "The clone lacks the object {blob}."
    SHALLOW = "The two releases share no history in the clone, which may be shallow."
    TOO_LARGE = "The change holds more than {megabytes} MB of Python."
    BEHIND = "The clone lacks {newer}, and main has no code after {older}."
    NO_CODE = (
        "No commit between them changes TVM's code, so the cause may be a dependency or the build."
    )


class Label(ReasonCatalog):
    """A build, as the list of steps names it."""

    APPLIED = "{change} applied on {version}"
    REVERTED = "{change} reverted on {version}"
    FILES_BEFORE = "files of {change}, before it, on {version}"
    FILES_AFTER = "files of {change}, after it, on {version}"
    TREE = "Python of {change} on {version}"
    WHEEL = "wheel of {change}"
    WHEEL_BEFORE = "wheel from before {change}"
    MINIMAL = "{build}, with the minimal case"


class StepResult(ReasonCatalog):
    NOT_INSTALLED = "this build could not be installed here"
    TIMED = "takes {ratio:.2f}× the time on {version}"
    REPEATED = "{summary} (run {runs} times)"


class Method(ReasonCatalog):
    """How two builds were made to differ by one commit."""

    APPLY = "applying it on {version}"
    REVERT = "reverting it on {version}"
    FILES = "laying its files over {version} as they were before and after it"
    TREES = "laying its Python and its parent's over {version}"
    WHEELS = "running the wheels built before and after it"


class Search(ReasonCatalog):
    FIX_CONFIRMED = (
        "Two runs that differ by this change alone, made by {method}, confirm it: "
        "the case fails without it and passes with it."
    )
    BREAK_CONFIRMED = (
        "Two runs that differ by this change alone, made by {method}, confirm it: "
        "the case passes without it and fails with it."
    )
    AGREES = "{method} agrees"
    ONE_RELEASE = (
        "It cannot be tried on the other release, and no other commit tried has this effect."
    )
    PYTHON_PART = "Only its Python part was run; it changes native code too."
    CHERRY_PICK = "It was run as {change}, its cherry-pick on the release branch."
    BY_MINIMAL_CASE = "The search used the minimal case, and those two runs the original one."
    ONLY_MINIMAL_CASE = "{change} changes the outcome of the minimal case, but not of the original."
    NOT_AGAIN = "{change} changed the outcome once, but not when run again."
    FLAKY = (
        "The case is flaky ({failures} of {attempts} runs fail), "
        "so the passing side was run {passes} times."
    )
    TOO_FLAKY = (
        "Only {failures} of {attempts} runs fail, "
        "too few to name a commit with {confidence:.0%} confidence."
    )
    TOO_CLOSE = (
        "Timed again, {slow} did not take {ratio} times as long as {fast}. "
        "A smaller difference cannot be traced to a commit reliably."
    )

    RESUMING = (
        "The search reached its time limit of {seconds:g} s, and goes on from where it stopped."
    )
    GAVE_UP = (
        "The search reached its time limit of {seconds:g} s {times} times, and stopped before it "
        "had tried every likely commit. A larger `TVM_REPRO_BISECT_SECONDS` lets it go further."
    )
    OUT_OF_TIME = "It was stopped at the time limit of {seconds:g} s."
    UNCONFIRMED = "No commit is confirmed."
    NATIVE = (
        "Native code, which cannot be run without a build, is touched by {native} of the "
        "{commits} that can change a wheel."
    )
    UNAPPLIED = "For {commits} the patch does not apply to either release."
    RANKED = "Suspects are ranked by how their text matches the failure, and may all be innocent."
    NO_SUSPECT = "None has a clear link to the failure, so no suspect is named."
    OPEN_ENDED = (
        "The clone lacks {newer}, so the search went up to main's tip, {tip}, "
        "and the commit may be newer. So no suspect is named for its words alone."
    )
    WHEELS_NARROW = "The per-commit wheels narrow the range to {commits}."
    WHEELS_SILENT = "No per-commit wheel narrowed the range."
    AT_RELEASES = "The search ends at the releases. {cause}"

    SHOULD_FAIL = "The case should fail on {version}, but did not: {summary}."
    SHOULD_PASS = "The case should pass on {version}, but did not: {summary}."
    NONE_NAMED = "No commit is named."
    OTHER_RANGE = "{cause} The search is between {older} and {newer}."


class ClueSource(StrEnum):
    """Where a clue comes from."""

    RUN = "the run"
    TRACE = "the trace"
    PASS = "the guilty pass"
    LOCATION = "the bug's location"
    MODEL = "the minimal model"
    ERROR = "the error"
    TITLE = "the title"
    SCRIPT = "the script"


class Suspicion(ReasonCatalog):
    """The clauses of a suspect's reason."""

    FLIPS = "{method} changes the outcome"
    FLIPS_IN_PART = (
        "{method} changes the outcome, for its Python part; the native part cannot be tried"
    )
    FLIPS_ON_ONE = "{method} changes the outcome, but it makes no difference on {other}"
    NAMES_THE_ISSUE = "its message says that it fixes this issue"
    NATIVE_PART_LEFT = "its Python part alone changes nothing, and its native part cannot be tried"
    ERROR_TEXT = "it holds the error's text"
    RUNS = "it changes `{place}`, which the case runs"
    IN_TRACE = "it changes `{place}`, which is in the trace"
    HOME_OF_PASS = "it changes `{place}`, home of the guilty pass"
    LOCATED = "it changes `{place}`, where the bug is"
    WORD = "`{word}`, from {source}, matches its {part}"
    IN_RANGE = "it is in the range, and no evidence points to it"
