"""The check of a whole model."""

from workers.reasons.catalog import ReasonCatalog


class NodeSays(ReasonCatalog):
    """A few words on one operator, or on the whole model."""

    RIGHT = "agrees with the reference"
    RIGHT_AS_HELPER = "is right in the nodes that read its result"
    NO_REFERENCE = "compiles and runs, but no reference can check its result"
    NOT_CUT_OUT = "cannot be run alone: {cause}"
    ONLY_ALONE = "fails when run alone, but no node that reads its result does"
    NOT_IN_WHOLE = "fails when run alone, but the whole model passes"
    OUT_OF_TIME = "the time ran out before its turn"


class CheckSays(ReasonCatalog):
    RUNS = "This model runs on TVM {version}, and agrees with the reference."
    NODES_FINE = "Every node of this model is right on TVM {version}."
    NONE_FOUND = "No problem was found on TVM {version}, but not everything could be checked."
    PROBLEMS = "This model has {problems} on TVM {version}."
    TOTALS = (
        "It has {nodes} of {kinds}. Each was run by itself on `llvm`, with the inputs that the "
        "reference gave it."
    )
    WHOLE = "The whole model: {summary}"
    WHOLE_LATER = "A fault that takes several nodes may show once these are fixed."
    NOT_SPLIT = "The model could not be taken apart ({cause}), so only the whole of it was run."
    NO_TIME_TO_SHRINK = "The time ran out before {problems} could be minimized and located."

    WRONG = "{operator} gives a wrong result"
    FAILS = "{operator} fails"
    UNSUPPORTED = "{operator} is not supported"
    ONLY_WHOLE = "The whole model"
    IN_NODES = "On {version}, in {nodes}, such as {node}: {summary}"
    IN_NODE = "On {version}, in the node {node}: {summary}"
    IN_WHOLE = "On {version}: {summary}"
    FIXED_IN = "Fixed in {version}."
    WORKED_IN = "It is right on {version}."
    CANNOT_TELL_NEWER = "The newer releases could not tell."

    OTHERS = (
        "{problems} in this model, on {version}: {list}. "
        "`/repro check`, or `tvm-repro check MODEL`, gives the details."
    )


class NoCheck(ReasonCatalog):
    NOT_A_MODEL = "{file} is not a model. Give a file that ends in {suffixes}."
    DAMAGED = "{file} is damaged, or is not a model. Export it again."
    NO_MODEL = "There is no model to check: no model file, and no script that gives Relax one."
    UNREAD = "The model never reached TVM {version}'s importer: {cause}"


class CheckStep(ReasonCatalog):
    """Progress."""

    SPLITTING = "Running the reference, and taking the model apart"
    NODES = "Checking {nodes} on {version}, as {pieces}"
    DONE = "Checked {done} of {pieces} on {version}"
    OTHER_RELEASE = "Trying the faults on {version}"
    SHRINKING = "Minimizing and locating problem {number} of {total}"
