"""`run --explain`: the rule that decided each cell and the verdict, and the evidence for it."""

from collections.abc import Iterator

from bot.comment.text import printable
from workers.model.findings import Findings
from workers.reasons.judge import Because
from workers.reasons.matrix import Decided, Explained


def explanation(findings: Findings) -> str:
    lines = [] if findings.parts else list(_lines(findings))
    for part in findings.parts:
        lines += [Explained.PART(what=part.what), *_lines(part.findings)]
    return printable("\n".join(lines))


def _lines(findings: Findings) -> Iterator[str]:
    for run in findings.runs:
        assert run.rule
        facts = {"version": run.version, "target": run.target, "outcome": run.outcome}
        yield Explained.CELL(**facts, rule=run.rule, why=Because[run.rule.name]())
        yield from (f"    - {fact}" for fact in run.evidence)
    assert findings.rule
    why = Decided[findings.rule.name]()
    yield Explained.VERDICT(verdict=findings.verdict, rule=findings.rule, why=why)
