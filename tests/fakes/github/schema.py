"""Checks answers against GitHub's OpenAPI description, where a copy lies beside the checkout."""

import json
import re
from functools import cache
from pathlib import Path

DESCRIPTION = Path(__file__).parents[4] / "shared/github-api/openapi-subset.json"
_good = set()


@cache
def _validator(method, template, status):
    if not DESCRIPTION.exists():
        return None
    from jsonschema import Draft202012Validator

    description = json.loads(DESCRIPTION.read_text())
    components = description["components"]
    operation = description["paths"].get(template, {}).get(method.lower(), {})  # It is a subset.
    response = operation.get("responses", {}).get(str(status), {})
    if "$ref" in response:
        response = components["responses"][response["$ref"].rpartition("/")[2]]
    schema = response.get("content", {}).get("application/json", {}).get("schema")
    return schema and Draft202012Validator({**schema, "components": components})


def mismatches(method, template, answer):
    if isinstance(answer.body, bytes):  # A file has no schema.
        return []
    """An answer that differs from a good one only in its digits is not checked again."""
    shape = (method, template, answer.status, re.sub(r"\d+", "0", json.dumps(answer.body)))
    if shape in _good:
        return []
    validator = _validator(method, template, answer.status)
    errors = validator.iter_errors(answer.body) if validator else ()
    found = [f"{method} {template}: {error.json_path}: {error.message[:200]}" for error in errors]
    if not found:
        _good.add(shape)
    return found
