"""The verdict, the cells of its table, and the next step."""

from workers.reasons.catalog import ReasonCatalog


class Concluded(ReasonCatalog):
    """The headline. `target` is empty for llvm, and otherwise FOR_TARGET."""

    NOT_A_BUG_REPORT = "This reads as a request or a question, and there is no news for it."
    NEEDS_INFO = "More information is needed to reproduce this."
    COMPILES_ONLY = "Undecided: it compiles{target}, but no worker has the device to run it."
    NO_DEVICE = "Undecided: no worker has the device to run it{target}."
    NOT_REPRODUCED = "Not reproduced{target}."
    NOT_REPRODUCED_ON = "Not reproduced on {versions}{target}."
    FOR_TARGET = " for `{target}`"

    REPRODUCED = "Reproduced{target} on {version}"
    REPRODUCED_AT_TIMES = "Reproduced in {failures} of {attempts} runs{target} on {version}"
    OBSOLETE = "{reproduced}. Newer versions cannot tell whether it is fixed."
    ONLY_VERSION = "{reproduced}, the only version tested."
    NEWEST_VERSION = "{reproduced}, the newest version tested."
    FIXED = "{reproduced}. Fixed {when}."
    REGRESSION = "{reproduced}. A regression, introduced {when}."
    # A link to the commit completes these two.
    FIXED_BY = "{reproduced}. Fixed {when} by"
    REGRESSION_BY = "{reproduced}. A regression, introduced {when} by"
    IN_RELEASE = "in {newer}"
    BETWEEN_RELEASES = "between {older} and {newer}"


class Unconfirmed(ReasonCatalog):
    """The headline when only the reporter's expectation speaks against TVM.

    The first three are named for the members of Witness that they describe.
    """

    OWN_CHECK = "The script's own check fails{where}. We found no other sign of a fault in TVM."
    PASTED_OUTPUT = "The script prints the reported output{where}. Nothing shows that it is wrong."
    DELIBERATE_ERROR = "TVM refuses on purpose what the script asks{where}."
    WHERE = "{target} on {version}"
    WHERE_AT_TIMES = " in {failures} of {attempts} runs{target} on {version}"
    NOT_ON = "This does not happen on {version}."
    NEWER_CANNOT_TELL = "Newer versions cannot tell."


class Beside(ReasonCatalog):
    """What the verdict is shown with."""

    COMMUNITY_BUILD = "{version} (community build)"
    POSTED_BY = "This uses the reproduction that {login} posted in this thread."
    NO_REGRESSION = (
        "The report calls this a regression, but {version} fails too, and no release tested passes."
    )
    DUPLICATE = "Likely a duplicate of {issues}."
    PENDING = "{stage}; this comment will be updated."
    RETRACTED = "A maintainer marked the finding that stood here as wrong."


class Alike(ReasonCatalog):
    """Why two reports are likely to be duplicates. There is one for each kind of key."""

    COMMIT = "the same commit"
    GRAPH = "the same minimized graph, failing in the same way"
    PASS = "the same failure in the same pass"
    SIGNATURE = "the same error from the same place in TVM"


class InCell(ReasonCatalog):
    """A run, in the table of releases and targets."""

    FAILS = "fails"
    PASSES = "passes"
    CANNOT_TELL = "cannot tell"
    CANNOT_TELL_BECAUSE = "cannot tell: {seen}"
    NO_DEVICE = "cannot tell without the device"
    ROUNDING = "passes; the difference is only rounding"
    REFUSES = "refuses it on purpose"
    NOT_RUN = "not run"
    SHARE = "{times} of {runs}"
    COMPILED_ONLY = "compiled only"
    PORTED = "ported"


class OnNewest(ReasonCatalog):
    """What a bug does on the newest release. There is one for each Outcome."""

    REPRODUCED = "Fails on {version}."
    PASSED = "Passes on {version}."
    INCONCLUSIVE = "Cannot tell on {version}."


class Whose(ReasonCatalog):
    """Who should take the next step."""

    MAINTAINERS = "maintainers"
    REPORTER = "the reporter"
    DEVICE_OWNER = "anyone with a {target} device"


_TRY = "`/repro try #N` checks a pull request against this case."
_ON_EDIT = "It runs again when the report's case changes."
_AGAIN = "It runs again when you do."
_POST = "and post all that it prints, with your TVM version and your device."


class Next(ReasonCatalog):
    """What follows "Next, for ...:"."""

    REVERT = "fix or revert that change"
    DECIDE = (
        "decide whether this is now meant to happen, since that change says that it removes "
        "something on purpose. If it is not, it needs a new fix. " + _TRY
    )
    START_AT_PLACE = "start a fix from the likeliest place"
    FIND_CAUSE = "find the cause"
    FIX = "{start}. " + _TRY
    FIX_AND_TEST = "{start}, and add the regression test below. " + _TRY
    CHECK_FIX = "check that {release} solves it for you, and if so close this."
    NEWEST_RELEASE = "the newest release"
    UPDATE_SCRIPT = (
        "if it still happens on {version}, put a script for that release in the report. "
        "If not, this can be closed."
    )
    RUN_OUR_SCRIPT = "run the script below, " + _POST
    RUN_THEIR_SCRIPT = "run the report's script, " + _POST
    LOOSEN = "loosen the tolerance, or edit the report to show a larger difference. " + _ON_EDIT
    ADD_DETAILS = "if it still fails for you, add your TVM commit, target and inputs. " + _ON_EDIT
    SUPPLY = "edit the report to supply what is asked above. " + _AGAIN
    ADD_SCRIPT = "add a script that shows the problem, with its inputs, to the report. " + _AGAIN
    MEND_SCRIPT = "edit the report so that its script shows the reported failure in TVM. " + _AGAIN
    ADD_REFERENCE = (
        "check what you expect against TVM's documentation. If TVM is still wrong, add a "
        "comparison with an independent reference, or name a release that gets it right. "
        + _ON_EDIT
    )
    HEED_ERROR = (
        "change the script as the error says. If TVM should accept this, tell the maintainers why."
    )

    ON_DEVICE = "It is written for TVM {version}. Save it as `repro.py`, and run {command}."
    ON_DEVICE_WITH_FILES = (
        "It is written for TVM {version}. "
        "Save it as `repro.py`, beside the report's {files}, and run {command}."
    )
