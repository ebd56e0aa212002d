"""Removes the branches that a script never takes. One run shows them all."""

import ast
import re
from dataclasses import replace

from workers.minimize.problem import Problem
from workers.minimize.script.sweep import mend
from workers.model.case import Kind
from workers.source.flow import origins
from workers.source.nodes import dotted, is_tvmscript, stores
from workers.source.parsing import expression
from workers.source.tree import Changes, rewrite, unparse

_ASKS_THE_SETUP = ("ArgumentParser", "endswith", "hasattr", "parse_args", "startswith")
# Written at once, so that a crash keeps what came before it.
_NOTE = """\
def _note(number, test, seen=set()):
    import os
    if (line := f"{number} {bool(test)}\\n") not in seen:
        seen.add(line)
        with open(os.environ["TRIAL_OUT"] + "/branches", "a") as file:
            file.write(line)
    return test
"""


def drop_untaken(problem: Problem) -> None:
    best = problem.best.candidate
    tree = ast.parse(best.source)
    # TVM parses these, and Python does not run them.
    scripted = {node for outer in ast.walk(tree) if is_tvmscript(outer) for node in ast.walk(outer)}
    forks = [n for n in ast.walk(tree) if isinstance(n, ast.If | ast.IfExp) and n not in scripted]
    if problem.bug.kind == Kind.WRONG_RESULT:
        forks = [fork for fork in forks if is_settled(fork.test, tree)]
    if not forks or "__future__" in best.source:
        return
    noting: Changes = {
        fork.test: ast.Call(expression("_note"), [ast.Constant(number), fork.test], [])
        for number, fork in enumerate(forks)
    }
    noted = problem.run(replace(best, source=_NOTE + unparse(rewrite(tree, noting))))
    seen = set(re.findall(rb"(\d{1,6}) (True|False)", noted.files.get("branches", b"")))
    taken: Changes = {}
    for number, fork in enumerate(forks):
        ways = {way for one, way in seen if int(one) == number}
        if len(ways) == 1:
            taken[fork] = fork.body if b"True" in ways else fork.orelse
    if taken:
        source = unparse(mend(rewrite(tree, taken)))
        problem.offer(replace(best, source=source, same_meaning=True))


def is_settled(test: ast.expr, tree: ast.Module) -> bool:
    """Whether no result can sway it. Without `if wrong:`, a script would fail on any TVM."""
    assigned = stores(tree)

    def is_fixed(node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return dotted(node).rpartition(".")[2] in _ASKS_THE_SETUP
        if isinstance(node, ast.Name):
            return assigned.count(node.id) <= 1
        return not isinstance(node, ast.List | ast.Dict | ast.Set)

    return all(map(is_fixed, origins(tree, [test])))
