"""The minimal reproduction."""

from workers.model.findings import Findings
from workers.model.minimized import Graph, Minimized
from workers.reasons import count, joined, quoted
from workers.reasons.evidence import Reduced

_LONGEST_CHAIN = 6


def reduction(findings: Findings) -> str:
    if not (minimized := findings.minimized):
        return ""
    if not minimized.script:
        return joined(Reduced.UNCONFIRMED(), minimized.reason)
    before, after = minimized.graph_before, minimized.graph_after
    if before and after and after.size < before.size:
        return Reduced.MODEL_SHRINKS(
            before=before.size, after=after.size, operators=operators_of(after)
        )
    if after:
        return Reduced.MODEL_STAYS(nodes=count(after.size, "node"), operators=operators_of(after))
    reporters_own = findings.program and findings.program.origin == "report"
    if reporters_own and 0 < minimized.lines_after < minimized.lines_before:
        return Reduced.SCRIPT_SHRINKS(before=minimized.lines_before, after=minimized.lines_after)
    return ""


def operators_of(graph: Graph) -> str:
    """Such as ": `TopK` → `Add`", to follow a count of nodes. Empty for a large graph."""
    if not 0 < len(graph.operators) <= _LONGEST_CHAIN:
        return ""
    in_line = {(index, index + 1) for index in range(len(graph.operators) - 1)}
    return ": " + (" → " if set(graph.edges) == in_line else ", ").join(
        f"`{operator}`" for operator in graph.operators
    )


def confirmation(minimized: Minimized) -> str:
    """Where the minimal case was confirmed, and anything else to know about it."""
    entry = Reduced.FAILS_AND_PASSES if minimized.passes_on else Reduced.FAILS
    confirmed = entry(version=minimized.version, other=minimized.passes_on or "")
    return joined(confirmed, minimized.reason)


def about_the_test(minimized: Minimized) -> str:
    """What was proved of the regression test, and where in TVM it goes."""
    version = minimized.test_passes_on
    said = [Reduced.TEST_PASSES(version=version)] if version else []
    said += [Reduced.TEST_NOTICES()] * minimized.test_notices_spoiled
    if (file := minimized.test_location) and (base := minimized.test_patch_base):
        said.append(Reduced.TEST_PATCHED(file=quoted(file), commit=quoted(base[:10])))
    elif file:
        said.append(Reduced.TEST_BELONGS(file=quoted(file)))
    return joined(*said)
