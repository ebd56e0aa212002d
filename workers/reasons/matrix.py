"""What goes with a verdict: why, what is missing, and what to keep in mind."""

from workers.reasons.catalog import ReasonCatalog


class Why(ReasonCatalog):
    NOTHING_TO_RUN = "The report holds no script or model to run."
    NEEDS_RELAY = "The case needs Relay, which was removed in TVM {version}."
    CANNOT_TELL = "The case cannot tell on {version}: {seen}."
    CANNOT_TELL_PORTED = "Even after porting, the case cannot tell on {version}: {seen}."
    ROUNDING = "On {version} the difference is {seen}."
    REFUSED = "{version} refuses this input on purpose, with {error}."
    NOT_IMPLEMENTED = "The operator is not implemented on {version}."
    OUR_GUESS_PASSES = (
        "The report has no script that shows it, so we tried {what}, which passes on {version}. "
        "That does not refute the report. Please post your script and its inputs."
    )
    OUR_MODEL_PASSES = (
        "The report has no script that shows it, so we built the ONNX model {model} from its "
        "words. It passes with {importers}, on {versions}. That does not refute the report. "
        "Please post your script and its inputs."
    )
    INVALID_MODEL = (
        "The model is invalid, so this shows no fault in TVM. Its format's own tools "
        "refuse it: {detail}. Please correct the model."
    )
    INVALID_VALUES = (
        "The inputs are invalid, so the result is undefined. The reference runtime refuses "
        "them: {detail}. Please correct the inputs."
    )
    LEAVES_BUFFER = (
        "The program goes outside the bounds of its buffer, at {detail}. TVM does not check "
        "bounds, so this shows no fault in TVM. Please correct the index."
    )
    UNSPECIFIED = "The results may differ with no fault in TVM: {detail}."
    RAISES_INSTEAD = "On {version} it does not crash, but raises {seen}."
    NO_BASELINE = "A slowdown needs something to be slower than: name a release that was fast."
    API = "The script uses something that the releases tested do not have: {seen}."
    PACKAGE = (
        "The script imports a package that is not available here: {seen}. "
        "Attach that code, or leave it out of the script."
    )
    FILE = (
        "The script opens a file that did not come with the report: {seen}. "
        "Attach it, or build its contents in the script."
    )
    SCRIPT = "The script stops short of showing a fault in TVM: {seen}."
    OTHER_FAILURE = (
        "The script fails, but not in the way reported: {seen}. "
        "Check that the script and the error in the report belong together."
    )
    LIMIT = "The script did not finish: {seen}. Send a smaller case."
    NO_CHECK = (
        "The script runs to its end, but gives nothing to judge by. "
        "Paste the error that you get, or add an assertion that fails on the bug."
    )


class Note(ReasonCatalog):
    DIFFERS = "This differs from the report, which has {reported}. On {version} we get {seen}."
    SAME_FUNCTION = (
        "The report has {reported}. On {version} the same function, {function}, gives {seen}."
    )
    UNQUOTED = "The report pastes no error message, so we took the one that its script raises."
    MAYBE_NOT_YOURS = "A failure shows that may not be yours. Paste yours, so that we can compare."
    ONLY_OUTPUT = (
        "The script has no check, so this rests on comparing its output with the report's."
    )
    INVALID_TOO = "The input is invalid ({detail}), so the fault is that TVM does not refuse it."
    PASSES_BUT_WRONG = (
        "{version} does not have the reported failure, "
        "but its result differs from that of {reference}: {detail}."
    )
    STOPS_LATER = "On {version} the step that failed succeeds. The script then stops with {seen}."
    ASIDE = "Beside the report, on {version}: {what}."
    ALSO_TRIED = "Also tried {what}. On {version} it gives {seen}."
    ALSO_PASSES = "Also tried {what}. On {version} it passes."
    FROM_SOURCE = "The reporter has a development build of TVM, which itself was not tested."
    NEWER = "The reporter's version, {stated}, is newer than anything tested."
    NOT_TESTED = "The reporter's version, {stated}, is not among the builds tested."
    EQUALLY_SLOW = (
        "All releases tested are about equally slow: "
        "the slowest takes {ratio} the time of the fastest."
    )
    SECOND_BUILD = "On {version}, the script's second build takes {ratio} the first's time."
    RELAX_PASSES = "With Relax on {version}, the same model imports, compiles and runs: {seen}."
    RELAX_FAILS = "With Relax on {version}, the same model fails: {seen}."
    RELAX_UNKNOWN = "With Relax on {version}, the same model gives no answer: {seen}."


class BugTopic(ReasonCatalog):
    """What one of a report's bugs is about, where no operator or function names it."""

    AT_LINE = "line {line} of the script"


class Decided(ReasonCatalog):
    """What each `VerdictRule` says, under the same name."""

    NO_NEWS = "It is a request or a question, and running it gave no news."
    STARTED_FAILING = "The newest release fails, and an older one passes."
    NEWEST_FAILS = "The newest release fails, and none passes."
    STOPPED_FAILING = "A release fails, and a newer one passes."
    NEWER_CANNOT_TELL = "A release fails, and the newer ones cannot tell."
    NEEDS_DEVICE = "No release fails, and only a device could decide."
    OWN_PROGRAM_PASSES = "The reporter's own program runs whole, and passes."
    NOTHING_SHOWN = "No run confirms the report, and none refutes it."


class Purpose(ReasonCatalog):
    """Why the judge asks for a run. It is shown as progress."""

    SURVEY = "Running on {versions}"
    REPEAT = "Repeating, to rule out luck"
    FLAKY = "The failure comes and goes: repeating each version"
    AT_LENGTH = "Giving it {seconds:g} s on {version}"
    TIMING = "Timing, round {number} of {rounds}"
    TARGETS = "Running for {targets}"
    CONTROL = "Checking that the fault is TVM's"
    FURTHER_BUGS = "Looking for further bugs in the report"
    RELAX = "Trying the model with Relax on {version}"


class Explained(ReasonCatalog):
    """The lines of `run --explain`."""

    PART = "The bug in {what}:"
    CELL = "{version}, {target}: {outcome}, by the rule `{rule}`. {why}"
    VERDICT = "The verdict is {verdict}, by the rule `{rule}`. {why}"
