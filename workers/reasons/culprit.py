"""The part of TVM in which things go wrong, and how we know that a pass is guilty."""

from workers.reasons.catalog import ReasonCatalog


class PartOfTvm(ReasonCatalog):
    IMPORTER = "the {format} importer"
    ANY_IMPORTER = "the importer"
    IMPORTER_OR_OPERATORS = "{importer}, or the operators that it emits"
    LOWERING = "the lowering of its operators, or later"
    PARSER = "the parser"
    PRINTER = "the printer"
    SCHEDULE = "a schedule primitive"
    CODE_GENERATOR = "the code generator"
    RUNTIME = "the runtime"
    ANALYZER = "the arithmetic analyzer"


class Guilt(ReasonCatalog):
    WAS_RUNNING = "It was running at the moment of the failure."
    STACK = "The stack at the moment of the failure leads there."
    RIGHT_WITHOUT = "Without this pass the result is right."
    FIRST_WRONG_AFTER = "The result is first wrong after this pass, and right without it."
    ONLY_PASS = "It is the only pass that changes the module that the script checks."
    SCHEDULE_TURNS_WRONG = (
        "The result is right if the schedule stops just before this step, and wrong just after it."
    )
    NO_PASS_CURES = "We left out each pass in turn, and that never made the result right."
    WRONG_AT_IMPORT = "A value has the wrong type or shape as soon as it is imported."
    WRONG_IN_NUMPY = "Evaluated with NumPy, the imported module gives the same wrong result."
    RIGHT_IN_NUMPY = (
        "Evaluated with NumPy, the imported module gives the right result. "
        "Leaving out any one pass did not."
    )
