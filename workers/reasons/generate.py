"""What the generator of cases has to say, in a review and in the reports of `fuzz`."""

from workers.reasons.catalog import ReasonCatalog


class Generated(ReasonCatalog):
    WRONG = "the result is wrong: {detail}"
    CRASH = "TVM is killed by {signal}"

    NEVER_REACHED = "No generated case reached these changed lines of `{file}`: {lines}."
    NO_CALLS = "No valid case could be generated for {operators}."
    FEWER_OPERATORS = (
        "Cases were generated for {chosen} of the {count} operators that it may affect."
    )
    NOT_RUN = "Of the generated cases that it imports differently, {count} were not run."
    UNCONFIRMED = "{name} differed once, but that could not be confirmed."
    LEFT = "some generated cases"

    PROGRESS = "Generating cases for {operators}"
    FOUND = "Found {name}"
    NO_SUCH_OPERATOR = (
        "{pattern} matches no operator of this build's importers. "
        "They are named like Reshape, or sum.dim_IntList for PyTorch."
    )
    NO_IMPORTER = "This build has no ONNX importer for Relax."


class BugReport(ReasonCatalog):
    TITLE = "[Bug][Relax][{importer}] {name} {fails}"
    RAISES = "raises {error}"
    CRASHES = "crashes"
    WRONG = "gives the wrong {what}"
    EXPECTED_ONNX = "TVM computes what ONNX's reference does for {name}."
    EXPECTED_TORCH = "TVM computes what eager PyTorch does for {name}."
    NEEDS = "It passes without any one of these: {traits}."
    ENVIRONMENT = "TVM {build}, target `llvm`."
    ORIGIN = "`tvm-repro fuzz` generated this case, and saw it fail in a new interpreter."

    TOTAL = "{bugs} in {cases} of {tried} of {operators}, on {build}."
    KNOWN = "Left out, since it looks like {issue}: {name}."
