"""The evidence for a verdict: the cause, the commit, the minimal case, and how it was run."""

from workers.reasons.catalog import ReasonCatalog


class Located(ReasonCatalog):
    GUILTY_STEP = "The guilty {kind} is `{name}`."
    PASS = "pass"
    PRIMITIVE = "schedule primitive"
    GUILTY_PART = "It goes wrong in {part}."
    FOUND_ON = "Found on {version}. {evidence}"
    PLACE = "{function} in {file}"
    ORDER = "On {version}, likeliest first:"
    ALSO_SEE = "Also see {places}."
    NODE = "The node in the reported model is {node}."
    CONDITION = "{what} (fails with {fails}, passes with {passes})"
    DEPENDS = "It depends on {conditions}."
    INDEPENDENT = "Our changes to {things} made no difference."
    WORKAROUND = "{advice}. With that, the reported case passes on {version}."


class Bisected(ReasonCatalog):
    BROKE = "It broke between {older} and {newer}."
    FIXED = "It was fixed between {older} and {newer}."
    CHANGED = "The outcome changed between {older} and {newer}."
    CONFIDENCE = "Confidence: {percent:g}%."
    COMMIT = "The commit is {commit}."
    CONFIRMED = "Confirmed: {commit}"
    SUSPECTS = "Suspects, likeliest first, none confirmed by running:"


class Reduced(ReasonCatalog):
    UNCONFIRMED = "No minimal reproduction could be confirmed."
    MODEL_SHRINKS = "The model shrinks from {before} nodes to {after}{operators}."
    MODEL_STAYS = "The model has {nodes}{operators}."
    SCRIPT_SHRINKS = "The script shrinks from {before} lines to {after}."
    FAILS = "In a fresh interpreter it fails on {version}."
    FAILS_AND_PASSES = "In a fresh interpreter it fails on {version} and passes on {other}."
    OPENS = "It opens {files}: {elsewhere}."
    TEST_PASSES = "It is written for {version}, and passes there."
    TEST_NOTICES = "It fails if a right result of TVM's is spoiled."
    TEST_PATCHED = (
        "The patch adds it to {file} as of {commit} on main. It was run with that file's helpers."
    )
    TEST_BELONGS = "It would belong in {file}."


class HowRun(ReasonCatalog):
    RAN = "Ran {program}, in a sandbox with no network."
    PORTED = "Ported to the API of {versions}:"
    PACKAGES = "TVM {version}: {packages}"
    COMMUNITY_BUILD = "A community build is a wheel of TVM that Apache did not publish."


class LeftOut(ReasonCatalog):
    """What does not fit in a comment. `elsewhere` is ON_PAGE or WITH_OUT."""

    SECTIONS = "Some sections did not fit in a comment."
    CODE = "It is too large to show here: {elsewhere}."
    LOGS = "The logs do not fit here: {elsewhere}."
    STEPS = "The last {count} steps; for all, {elsewhere}."
    ROWS = "And {count} more."
    ON_PAGE = "see [the full report]({url})"
    WITH_OUT = "`tvm-repro run --out` on this issue saves every file"


class CannotStart(ReasonCatalog):
    """Why a stage that was asked for does not run."""

    NOT_REPRODUCED = "Nothing has reproduced yet, so there is nothing to {stage}."
    SLOWDOWN = "A slowdown is judged only between releases, so we cannot {stage} it."
