"""The summary of a review, and of a comparison of two builds."""

from workers.reasons.catalog import ReasonCatalog


class Reviewed(ReasonCatalog):
    EFFECTS = "{change} {effects}."
    BREAKS = "breaks {cases}"
    FAILS_OWN = "fails {count} of its own tests"
    LEAVES_UNFIXED = "leaves {cases} unfixed"
    MAKES_OWN_PASS = "makes {count} of its own tests pass"
    FIXES = "fixes {cases}"
    FAIL_ON_RELEASE = "has {tests} failing on {without}, which lacks it"
    PASS_ON_RELEASE = FAIL_ON_RELEASE + ", and passing on {having}, which has it"
    ONLY_ON_RELEASES = "{change} is native, so only its own tests were run, on releases."
    ERROR_BEFORE = "Error before the change"
    HARMLESS = "{change} breaks nothing that was run."
    NOTHING_RUN = "Nothing could be run for {change}."

    WHAT_RAN = "Without it: {without}. With it: {having}. Run: {own} of its own, {nodes}, {stored}."
    EXISTING = "Also run: {tests} of the operators that it touches."
    GENERATED = "Compared on both sides: {cases}."
    IDLE_TEST = "⚠️ This new test passes without the change."
    STILL_FAIL = "The bug that it sets out to fix remains in these"

    UNDER_WAY = "The review of `{head}` is under way."
    UNFINISHED = (
        "The review did not finish. Write `/repro review` on the pull request to try again."
    )
    OUT_OF_DATE = (
        "This review is not of the pull request's newest commit, `{head}`. "
        "Write `/repro review` on the pull request to review that commit."
    )


class Totals(ReasonCatalog):
    """Of a comparison."""

    FOUND = "From {old} to {new}: {regressed} regressed and {fixed} fixed, of {cases} run on both."
    FOUND_IN_PART = (
        "Partial comparison from {old} to {new}: "
        "{regressed} regressed and {fixed} fixed, of {cases} run on both."
    )
    NOTHING = "From {old} to {new}: no case has been compared."
    UNDECIDED = "For {count:,} of them we could not tell."
    RUN_TEST = "To run one case again: {command}."
    RUN_ISSUE = "To run an issue's case again: {command}."
    CONFIRMED = "Each difference was confirmed by a second run."
    UNFINISHED = "This comparison is still running, so it may find more."
    SUSPECTS = "unconfirmed suspects: {commits}"
    FOR_SOME = "{commit} (for {count} of them)"


class Partial(ReasonCatalog):
    """What a comparison does not cover. There is a `NO_` entry for each Suite."""

    NARROWED = "It was narrowed to {only}."
    NARROWED_TESTS = (
        "It was narrowed to {only}, which matches {chosen:,} of ONNX's {total:,} tests."
    )
    NO_ONNX = "ONNX's tests were left out."
    NO_STORED = "The stored reproductions were left out."
    PARTS_FAILED = "{parts} of it failed to run."
    PRIVATE = "The issues of private repositories are not shown."
    ERASED = "A result is no longer shown, because its report was removed or edited."
