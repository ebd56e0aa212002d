"""Stored values name their template and their rule, and hold each fact once."""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_COLUMNS = (
    ("investigations", "case"),
    ("investigations", "findings"),
    ("retractions", "findings"),
    ("jobs", "payload"),
)
# `one_operator` is not here. It no longer exists, and its stored text runs without our modules.
_FIRST_LINES = {
    "onnx_model": "Import an ONNX model, compile it, run it, and compare with onnxruntime.",
    "torch_model": "Import a .pt2 file, compile it, run it, and compare with eager PyTorch.",
    "tflite_model": "Import a .tflite file, compile it, run it, and compare with LiteRT.",
    "pass_twice": "Apply one pass to one module several times:",
    "input_mutated": "Check that a pass or a schedule step changes neither its input nor",
    "duplicate_nodes": "Find nodes that repeat an earlier one, in printed IR or",
    "operator_search": "Look for a bug in one ONNX operator, from what a report says",
}
_EFFECTS = {"passed": "fixes", "reproduced": "does-not-fix", "inconclusive": "cannot-tell"}
# Only these two rules change how a run is shown. The codes are those that were stored then.
_RULES = {"Seen.ROUNDING": "rounding", "Seen.REFUSES": "refused"}
_ERROR = re.compile(r"[\w.]*(Error|Exception)(:|$)")


def upgrade() -> None:
    connection = op.get_bind()
    for table_name, name in _COLUMNS:
        table = sa.table(table_name, sa.column("id"), sa.column(name))
        filled = sa.select(table.c.id).where(table.c[name] != "{}")
        for key in connection.scalars(filled).all():  # one at a time, since each may be large
            text = connection.scalars(sa.select(table.c[name]).where(table.c.id == key)).one()
            value = json.loads(text, object_hook=_upgraded)
            if value != json.loads(text):
                stored = json.dumps(value, separators=(",", ":"))
                connection.execute(table.update().where(table.c.id == key).values({name: stored}))
    # A fingerprint is a hash of a Case's fields, so today's can equal none of these.
    op.execute("UPDATE investigations SET fingerprint = ''")


def _upgraded(value: dict[str, Any]) -> dict[str, Any]:
    """Takes each JSON object, and tells by its keys which kind of value it is."""
    keys = value.keys()
    if keys >= {"source", "argv", "origin"} and value["origin"] == "template":
        return _with_template_name(value)
    if keys >= {"reason", "lines_before", "regression_test"}:
        reason = value.pop("reason")
        value["reasons"] = value.get("reasons") or ([reason] if reason else [])
    elif keys >= {"change", "outcome", "steps"}:
        outcome = value.pop("outcome")
        value["effect"] = value.get("effect") or _EFFECTS[outcome]
    elif keys >= {"outcome", "summary", "seconds"} and keys & {"version", "label"}:
        return _with_rule(value)
    return value


def _with_rule(run: dict[str, Any]) -> dict[str, Any]:
    """For a Run or a Step. The first release stored its summary as plain text, with no code."""
    summary = run["summary"]
    if isinstance(summary, dict):
        rule = _RULES.get(summary["code"])
    elif _ERROR.match(summary):
        quoted = {"pieces": [summary], "code": "Seen.ERROR", "facts": {"error": summary}}
        return run | {"summary": quoted}
    else:
        rule = "rounding" if summary.startswith("only rounding") else None
    return run | {"rule": rule} if rule and run["outcome"] == "passed" else run


def _with_template_name(program: dict[str, Any]) -> dict[str, Any]:
    """What stands before the template is a reporter's script that builds the model. It stays."""
    source = program["source"]
    starts = {name: source.rfind(f'"""{line}') for name, line in _FIRST_LINES.items()}
    name = max(starts, key=starts.__getitem__)
    if starts[name] < 0:
        return program
    return program | {"source": source[: starts[name]], "template": name}
