"""Makes a script that leaks memory end in an assertion, long before the memory runs out."""

import ast

from workers.minimize.publish import writing
from workers.source.nodes import is_tvmscript
from workers.source.parsing import statements
from workers.source.tree import Changes, rewrite, unparse

MOST_GROWTH_MB = 512
GROWTH_MESSAGE = "The process has grown by"


def asserting_growth(source: str, memory_mb: int) -> str | None:
    """Each loop checks the growth since the first round ended. None if there is no loop."""
    tree = ast.parse(source)
    # TVM parses these, and Python does not run them.
    scripted = {node for outer in ast.walk(tree) if is_tvmscript(outer) for node in ast.walk(outer)}
    loops = [n for n in ast.walk(tree) if isinstance(n, ast.For | ast.While) and n not in scripted]
    check = f"""
def check_memory(peaks=[]):
    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
    growth = peaks[-1] - peaks[0]
    assert growth < {min(MOST_GROWTH_MB, memory_mb // 4)}, f"{GROWTH_MESSAGE} {{growth}} MB."
"""
    calls: Changes = {
        loop.body[-1]: [loop.body[-1], *statements("check_memory()")] for loop in loops
    }
    checked = unparse(rewrite(tree, calls))
    return writing.with_setup(checked, "import resource", check) if loops else None
