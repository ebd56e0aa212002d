"""Likely duplicates: two investigations that share a key.

Different bugs can share a message, a pass or an operator, so none of those is a key alone.
"""

import hashlib
from collections.abc import Mapping

from bot.report_parts import parts_of
from workers.model.case import Kind
from workers.model.findings import Findings
from workers.model.value import Value
from workers.reasons.verdicts import Alike


class Duplicate(Value):
    repository: str
    number: int
    reason: str
    part: str = ""
    """Which of our report's parts it matches. Empty for a report of a single bug."""


def keys(findings: Findings) -> set[str]:
    """The keys of every bug in the report."""
    return {key for part in parts_of(findings) for key in _keys_of_bug(part.findings)}


def among(findings: Findings, repository: str, others: Mapping[int, set[str]]) -> list[Duplicate]:
    """The duplicates of each part. `others` has the keys of other issues, by their numbers."""
    found = []
    for part in parts_of(findings):
        own, name = _keys_of_bug(part.findings), part.what if findings.parts else ""
        found += [
            Duplicate(repository=repository, number=number, reason=_reason(min(shared)), part=name)
            for number in sorted(others)
            if (shared := own & others[number])
        ]
    return found


def _keys_of_bug(findings: Findings) -> set[str]:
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


def _reason(key: str) -> str:
    return Alike[key.partition(":")[0].upper()]()


def _key(kind: str, *parts: object) -> str:
    return f"{kind}:{hashlib.sha256(repr(parts).encode()).hexdigest()}"
