"""What trying, reviewing and comparing changes have to say."""

from workers.reasons.catalog import ReasonCatalog


class Headline(ReasonCatalog):
    """One for each Effect."""

    FIXES = "{change} fixes this case."
    DOES_NOT_FIX = "{change} does not fix this case."
    CANNOT_TELL = "Could not tell whether {change} fixes it."
    CHANGES_FAILURE = "With {change} this case fails in another way."
    BREAKS = "{change} breaks this case."
    STILL_PASSES = "This case still passes with {change}."


class Try(ReasonCatalog):
    FIXES = "The case fails with {without}, and passes with {having}."
    STILL_FAILS = "The case fails with {without}, and still fails with {having} ({summary})."
    FAILS_OTHERWISE = "The case fails with {without}, and otherwise with {having} ({summary})."
    UNDECIDED = "The case fails with {without}, and cannot tell with {having} ({summary})."
    BREAKS = "The case passes with {without}, and fails with {having} ({summary})."
    STILL_PASSES = "The case passes with {without}, and with {having}."
    MAY_BREAK = "The case passes with {without}, and cannot tell with {having} ({summary})."
    NATIVE_UNTRIED = "Its native changes were not tried."
    NATIVE_MAY_FIX = "Its native changes cannot be tried without compiling TVM."
    OTHER_BASE = "The change was written for other code than {version}, which may be the cause."
    MISSING_NAME = (
        "The change uses a name that {version} lacks: either a slip, or a name of another release."
    )
    NOT_AGAIN = "{without} and {having} differed once, but not when run again."
    CONFIDENCE = "Confidence: {percent}%."
    SOME_PARTS = "It fixes {fixed} of the {count} bugs that it was to fix."
    PART = "{what}: {summary}"

    NO_BASE = "The case neither passes nor shows its failure on any release."
    SLOWDOWN = "A slowdown is judged only between releases."
    TOO_FLAKY = "The case fails too seldom for any number of passes to show a fix."
    BASE_UNCLEAR = "The case decides nothing with {without} ({summary}), so it was not tried."
    UNKNOWN = "The clone has no pull request {change}, and could not fetch one."
    NOT_FETCHED = "{change} could not be fetched, so nothing was run."
    OTHER_HEAD = (
        "GitHub names {named} as the head of {change}, and fetching it gave {found}, "
        "so nothing was run. It may have been pushed to just now."
    )
    NO_BRANCH = "The clone lacks the branch `{branch}`, into which it is to be merged."
    NO_COMMIT = "The clone has no commit {change}, or lacks its parent."
    UNRELATED = "It shares no history with the branch that it is to be merged into."
    CLONE_BEHIND = "The clone lacks {version}, so its main may be older than that release."
    NATIVE = "The change is native, and cannot be tried without compiling TVM."
    NO_CODE = "It changes none of the code that goes into a wheel."
    CONFLICT = "Its patch does not apply to {version} (`{file}`)."
    REVERSED = (
        "The patch may be reversed: {version} already has the lines that it adds, "
        "so it could only be undone."
    )
    NO_SUCH_FILE = "{version} has no file `{file}` that the patch fits."
    WHICH_FILE = (
        "The patch to `{file}` fits several files of {version}. "
        "Make it with `git diff`, which gives the whole path."
    )
    ALREADY_IN = "{version} already has its Python changes."


class Tests(ReasonCatalog):
    """What is said beside a test."""

    SKIPPED = "It did not run here ({cause})."
    NOT_REACHED = "It was not collected, or the run ended before it."
    TOO_MANY = "Only the first {count} tests of a change are run."
    MISFIT = "It fails on {version}, which is not the code that it was written for ({summary})."
    NEEDS_NATIVE = "It fails, perhaps for want of the native changes ({summary})."
    OUT_OF_TIME = "The time for the tests of the change ran out before this one ended."
    NO_BUILD = "There is no build with the change to run it on."
    NO_BUILD_BEFORE = "None of the releases lacks the change."
    SLOW = "The result is right, but takes {slow:.0f} s of CPU time instead of {fast:.1f} s."


class Unchecked(ReasonCatalog):
    NATIVE = "Its native changes ({files}) were not tried, since nothing is compiled here."
    ON_RELEASE = "Its tests ran without it on {without}, and not on the code that it starts from."
    ON_RELEASES = (
        "Its tests ran with it on {having}, the first release that has it. "
        "That release has other changes too, which may be why a test passes."
    )
    BY_DATE = (
        "The clone lacks the tag of {having}, which is taken to have the change "
        "because it came out after the change was merged."
    )
    NO_FILE = "The tests in `{file}` were not run: the file to which its patch applies is unknown."
    NO_TESTS = "A build does not say which tests came with it."
    OTHER_BASE = "It was tried on {version}, and not on the code that it was written for."
    NOT_STORED = "It says that it fixes issue {number}, of which no reproduction is stored."
    UNCLEAR = "`{name}` decides nothing. {summary}"
    DOUBTFUL = (
        "{count} of ONNX's tests, such as `{name}`, fail only with {having}. That build holds a "
        "part of the change, or code that does not fit its release, so they are not blamed on it."
    )
    UNSTEADY = "{count} of ONNX's tests, such as `{name}`, differed once and not when run again."
    UNFINISHED = "{count} of ONNX's tests, such as `{name}`, could not run on one of the builds."
    NONE_PASSES = "The {count} ONNX tests that reach it pass on neither side, so they show nothing."
    TIME_LIMIT = "To keep within its time limit of {seconds:g} s, the review left out {left_out}."
    OWN_TESTS_LEFT = "{count} of the change's own tests"
    ALL_NODE_TESTS_LEFT = "all of ONNX's tests"
    NODE_TESTS_LEFT = "{count} of ONNX's tests"
    STORED_LEFT = "{count} of the stored reproductions"
    EXISTING_LEFT = "{count} of TVM's existing tests"
    OUTDATED = (
        "These tests of TVM's expect the IR from before the change, and fail with it: {tests}."
    )
    LOST_FILES = "Its files are no longer stored."
    ELSEWHERE = "The rest of TVM's test suite was not run."
    NO_CAUSE = "No commit was sought for {count} of the causes, those with the fewest cases."
    PART_FAILED = "A part of the comparison did not finish. {cause}"
