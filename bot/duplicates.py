"""Likely duplicates: two investigations that share a key.

Different bugs can share a message, a pass or an operator, so none of those is a key alone.
"""

import hashlib

from workers.model.case import Kind
from workers.model.findings import Findings
from workers.model.value import Value
from workers.reasons.verdicts import Alike


class Duplicate(Value):
    repository: str
    number: int
    reason: str


def keys(findings: Findings) -> set[str]:
    if not findings.verdict.reproduced:
        return set()
    found = set()
    if (bisection := findings.bisection) and bisection.commit:
        found.add(_key("commit", bisection.direction, bisection.commit.sha))
    signature = findings.newest_failing.signature
    if signature is None:
        return found
    failure = (signature.kind, signature.type, signature.message, signature.place)
    graph = findings.minimized.graph_after if findings.minimized else None
    if graph and graph.operators:
        # Operators that fail in one shared helper are separate bugs, and only the graph shows it.
        edges = sorted((graph.operators[a], graph.operators[b]) for a, b in graph.edges)
        found.add(_key("graph", sorted(graph.operators), edges, failure))
    elif signature.kind == Kind.EXCEPTION and signature.place:
        found.add(_key("signature", failure))
    if findings.culprit and findings.culprit.pass_name:
        found.add(_key("pass", findings.culprit.pass_name, failure))
    return found


def reason(key: str) -> str:
    return Alike[key.partition(":")[0].upper()]()


def _key(kind: str, *parts: object) -> str:
    return f"{kind}:{hashlib.sha256(repr(parts).encode()).hexdigest()}"
