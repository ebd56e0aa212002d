"""The minimal reproduction."""

from workers.model.findings import Findings
from workers.model.minimized import Graph, Minimized
from workers.sentences import count

_LONGEST_CHAIN = 6


def reduction(findings: Findings) -> str:
    if not (minimized := findings.minimized):
        return ""
    if not minimized.script:
        return f"No minimal reproduction could be confirmed. {minimized.reason}".strip()
    before, after = minimized.graph_before, minimized.graph_after
    if before and after and after.size < before.size:
        chain = _chain(after)
        return f"The model shrinks from {before.size} nodes to {after.size}{chain}."
    if after:
        return f"The model has {count(after.size, 'node')}{_chain(after)}."
    reporters_own = findings.program and findings.program.origin == "report"
    if reporters_own and 0 < minimized.lines_after < minimized.lines_before:
        return f"The script shrinks from {minimized.lines_before} lines to {minimized.lines_after}."
    return ""


def _chain(graph: Graph) -> str:
    if not 0 < len(graph.operators) <= _LONGEST_CHAIN:
        return ""
    in_line = {(index, index + 1) for index in range(len(graph.operators) - 1)}
    return ": " + (" → " if set(graph.edges) == in_line else ", ").join(
        f"`{operator}`" for operator in graph.operators
    )


def confirmation(minimized: Minimized) -> str:
    passes = f" and passes on {minimized.passes_on}" if minimized.passes_on else ""
    return f"In a fresh interpreter it fails on {minimized.version}{passes}."
