"""Headings, column names and other short labels of a comment, a page or the terminal."""

from workers.reasons.catalog import ReasonCatalog


class Title(ReasonCatalog):
    NEXT = "Next, for {who}:"
    WHERE = "Where:"
    WHERE_ON = "Where, on {version}:"
    WHEN = "When:"
    WORKAROUND = "Workaround:"
    RETRACTED = "Retracted."

    PLACES = "Where it is in TVM"
    CONDITIONS = "What it depends on"
    LOCATED = "How it was located"
    LOCATED_AND_VARIED = "How it was located, and each variant that was run"
    VARIED = "Each variant that was run"
    STACK = "The stack, innermost first"
    FOR_DEVICE = "The script to run on the device"
    UNDECIDED = "What we could not tell"
    MINIMAL = "Minimal reproduction"
    MINIMAL_ALONE = "Minimal reproduction, no download needed"
    REGRESSION_TEST = "Regression test"
    TEST_ALONE = "As a file of its own"
    GUILTY = "The guilty {kind}"
    GUILTY_WITH_BEFORE = "The guilty {kind}, and the module before"
    GUILTY_WITH_BOTH = "The guilty {kind}, and the module before and after"
    GUILTY_PART = "Where it goes wrong"
    PASS_DIFF = "What the pass changed"
    BEFORE = "Before"
    AFTER = "After"
    MODULE_BEFORE = "The module before"
    MODULE_AFTER = "The module after"
    BISECTION = "Bisection"
    BISECTION_UNCONFIRMED = "Bisection: no commit confirmed, {suspects}"
    TRIED = "Changes tried"
    HOW_TRIED = "How the changes were tried"
    METHOD = "How this was run"
    METHOD_AND_CHANGES = "How this was run, and what was changed in the script"
    SCRIPT_CHANGES = "Changed in the script:"
    UNUSED = "Not used:"
    RUNS = "Runs and logs"
    LOGS = "Logs"
    LOG = "{run}:"
    END_OF_LOG = "{run}, its end only:"
    SAVED = "Saved in {folder}: {files}"
    MORE = "and {count} more"


class Heading(ReasonCatalog):
    """The columns of tables."""

    VERSION = "TVM"
    PART = "Problem"
    VERDICT = "Verdict"
    PLACE = "Where"
    MINIMAL = "Minimal case"
    STEP = "Step"
    BUILD = "Build"
    OUTCOME = "Outcome"
    TIME = "Time"
    VARIED = "Varied alone"
    FAILS_WITH = "Fails with"
    PASSES_WITH = "Passes with"


class Footer(ReasonCatalog):
    """The last line of a comment."""

    PAGE = "Full report"
    AGAIN = "`/repro` runs it again"
    HELP = "`/repro help`"
    WRONG = "Wrong? `/repro wrong`"
    STAYS_RETRACTED = "It will not come back by itself"


class Backlog(ReasonCatalog):
    """The sections of a backlog's report."""

    FIXED = "Fixed, and could be closed"
    FAILS = "Still fails"
    UNCONFIRMED = "Not shown to be a fault of TVM"
    NEEDS_INFO = "Needs information"
    NOT_REPRODUCED = "Not reproduced"
    OBSOLETE = "Fails on an old version, and newer ones cannot tell"
    NEEDS_HARDWARE = "Needs hardware"
    NOT_A_BUG_REPORT = "Not a bug report"
    RETRACTED = "Retracted by a maintainer"
    UNCHECKED = "Could not be checked"


class Listed(ReasonCatalog):
    """The badge of a review or a comparison in a list."""

    NO_RESULT = "no result yet"
    OUT_OF_DATE = "out of date"
    BREAKS = "breaks"
    TESTS_FAIL = "its tests fail"
    DOES_NOT_FIX = "does not fix"
    NOTHING_RUN = "nothing run"
    REVIEWED = "reviewed"
    REGRESSIONS = "regressions"
    RUNNING = "running"
    NOT_COMPARED = "not compared"
    PARTLY_COMPARED = "partly compared"
    COMPARED = "compared"
