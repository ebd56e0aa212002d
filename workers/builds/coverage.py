"""Which of TVM's Python functions a run executed, as the probe `coverage` lists them."""

import re

from workers.model.observation import Observation

COVERAGE_FILE = "coverage.txt"
COVERAGE = {"coverage": {"file": COVERAGE_FILE}}
MAX_FUNCTIONS = 20_000


def executed_functions(seen: Observation) -> set[str]:
    """Each is named as `path:Class.method`."""
    listing = seen.files.get(COVERAGE_FILE, b"").decode(errors="replace")
    lines = listing.split("\n", MAX_FUNCTIONS)[:-1]
    return {line for line in lines if re.fullmatch(r"python/tvm/[\w/]+\.py:[\w.]{1,200}", line)}
