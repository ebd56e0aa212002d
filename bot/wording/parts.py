"""The table of a report that holds several bugs."""

from bot.wording.causes import culprit
from bot.wording.minimal import operators_of
from bot.wording.runs import result_of
from workers.model.findings import Findings
from workers.reasons import count
from workers.reasons.parts import Several


def failure(findings: Findings) -> str:
    """What the newest failing run showed. Empty if none failed."""
    return result_of(findings.newest_failing) if findings.verdict.reproduced else ""


def cause(findings: Findings) -> str:
    """The guilty pass. A stage of the compiler is named only if no place in it is known."""
    found = findings.culprit
    return culprit(found) if found and (found.pass_name or not findings.locations) else ""


def minimal_size(findings: Findings) -> str:
    """Such as "2 nodes: `TopK` → `Add`" or "9 lines"."""
    if not (minimized := findings.minimized) or not minimized.script:
        return ""
    if graph := minimized.graph_after:
        return Several.GRAPH(nodes=count(graph.size, "node"), operators=operators_of(graph))
    return count(minimized.lines_after, "line")
