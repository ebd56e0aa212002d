"""How we know a place, and what gets round a bug."""

from workers.reasons.catalog import ReasonCatalog


class Known(ReasonCatalog):
    CONVERTS_FAILING = "It converts {operator}, the node at which the import fails."
    MISTYPES = "It imports {operator} with {detail}."
    MISTYPES_MINIMAL = "In the minimal case it imports {operator} with {detail}."
    DELEGATE = "The converter of {operator} hands most of its work to it."
    MISCOMPUTES = "It converts {operator}, the first node whose result is wrong."
    EMITS = "It emits {emitted}, which the error names."
    CONVERTS = "It converts {operator}, which the failing case uses."
    WALKS = "It stores the values that converters look up, and such a lookup failed."
    LOWERS = "It lowers {operator}, which the failing case uses."
    MISLOWERS = "It lowers {operator}, which by itself already gives another result than NumPy."
    LOWERS_NAMED = "It lowers {operator}, which the error names."
    DECLINES = "It leaves {operator} as it is, and the error names that operator."
    LOWERS_FAILING = "It was lowering an operator when the failure came."
    ONLY_WHEN_FAILING = (
        "This line ran in every failing variant ({failing}) and in no passing one ({passing})."
    )
    DEFINES_GUILTY = "It defines {name}, the step that makes the result wrong."
    DEFINES_RUNNING = "It defines {name}, which was running when the failure came."
    INTRINSIC = "It lowers {name}. With the C library's function in its place the result is right."
    TABLE = "It is the importer's table of converters, which lacks this operator."
    LOWERS_INTRINSIC = "It lowers {name}, which the failing case calls."
    GENERATES = "It generates the code for {target}, the target of the failing case."
    MISANALYSES = "For {expression}, {analysis} gives {answer}, but the value can be {value}."
    BUILDS = "The failing case runs more of its lines than of any other function in TOPI."
    CALLED = "It defines {name}, which the script calls before its check fails."
    SCHEDULES = "It is the scheduling rule that was at work when the failure came."
    SHARED = "It is the table that chooses a general converter for {operator}."
    MALFORMS = "{name} takes a well-formed module and gives a malformed one, before the failure."
    ON_STACK = "It is the innermost place on the stack that is not a shared helper."
    MOST_OF_STACK = "It has more of the stack's frames than any other file."
    RAISES = "The failure arises here, perhaps on behalf of a caller."
    CALLS_NATIVE = "It is the last line of Python before the failure."
    TAKES_THE_TIME = "The script was here in {hits} of {samples} runs that we stopped midway."


class Workaround(ReasonCatalog):
    WITHOUT_STEP = "leave out {name}"
    OPSET = "convert the model to opset {opset} with `onnx.version_converter`"
    OPTION = "pass {option}"
    UNOPTIMIZED_LLVM = 'compile for `{{"kind": "llvm", "opt-level": 0}}`'
