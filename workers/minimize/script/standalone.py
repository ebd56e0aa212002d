"""Makes a reporter's script one that plain Python can run alone, and that ends in its failure."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from repro_templates.probes.script import EXPECTED_LABEL, EXPECTED_NAME
from workers.judge.sameness import mismatches
from workers.minimize.script.sweep import mend
from workers.model.case import Program
from workers.model.observation import Observation, ResultCheck
from workers.source.names import undefined_names
from workers.source.nodes import binding, blocks, callee, is_decorated, is_tvmscript, loads, walk
from workers.source.parsing import expression, statements
from workers.source.tree import Changes, rewrite, unparse

OUTPUT_CHECK = "prints what was reported"
_IMPORTS = ast.Import | ast.ImportFrom
_MOST_CUTS = 20
_LOOSE = "rtol=1e-3, atol=1e-3"


def standalone(program: Program, observation: Observation) -> Iterator[str]:
    """Ways to write it, the least changed first. The observation is of the program as it is."""
    tree = ast.parse(program.source)
    wrong = mismatches(observation)
    checks: list[Changes] = [{}]
    checks += [changes for comparison in wrong[:4] for changes in _assertions(tree, comparison)]
    gave_up = {raised.line for raised in observation.raised if raised.deliberate}
    for node in walk(tree, ast.Raise):
        if node.lineno in gave_up and isinstance(node.exc, ast.Call):
            checks.append({node.exc.func: expression("AssertionError")})
    guards = [node for node in walk(tree, ast.Try) if node.handlers and not _only_imports(node)]
    opened: list[list[ast.Try]] = [[], guards, *([guard] for guard in guards[:6])]
    for asserted in checks:
        for group in opened if any(raised.caught for raised in observation.raised) else [[]]:
            bodies: Changes = {
                guard: guard.body + guard.orelse + guard.finalbody for guard in group
            }
            for unreached in _endings(program, tree, observation):
                changes = asserted | bodies | dict.fromkeys(unreached)
                yield unparse(_self_contained(rewrite(tree, changes), program))


def _endings(program: Program, tree: ast.Module, seen: Observation) -> list[list[ast.stmt]]:
    """Statements to leave out: none; or those after the failure, which may never have worked."""
    lines = [raised.line for raised in seen.raised if raised.line and not raised.caught]
    reached = max([0, *lines, *(comparison.line for comparison in seen.comparisons)])
    undefined = undefined_names(program.source)
    functions = [f for f in walk(tree, ast.FunctionDef) if any(_holds(f, line) for line in lines)]
    callers = {function.name for function in functions}
    later: list[ast.stmt] = []
    broken: list[ast.stmt] = []
    for owner, block in blocks(tree):
        if is_tvmscript(owner):
            continue
        for position, statement in enumerate(block):
            is_simple = not hasattr(statement, "body")
            names = {name.id for name in walk(statement, ast.Name)}
            is_failing = any(_holds(statement, line) for line in lines) or names & callers
            if is_failing and not isinstance(statement, ast.FunctionDef | ast.ClassDef):
                later += block[position + 1 :]
            elif is_simple and statement.lineno > reached and names & undefined:
                broken += block[position:]
    # A crash does not say which statement it came in, so each that calls something is tried.
    calls = [n for n, s in enumerate(tree.body, 1) if walk(s, ast.Call) and not hasattr(s, "body")]
    tails = [tree.body[n:] for n in calls[:_MOST_CUTS]] if seen.ending == "signal" else []
    return [[], *filter(None, (broken, later + broken if later else [], *tails))]


def _holds(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= (statement.end_lineno or 0)


def asserting_other_output(program: Program, wrong_lines: list[str]) -> Iterator[str]:
    """Ways to assert that a script which checks nothing does not print one of these lines."""
    tree = ast.parse(program.source)
    prints = [s for s in walk(tree, ast.Expr) if callee(s.value) == "print"]
    for line in wrong_lines[::-1][:4]:
        for statement in sorted(prints, key=lambda s: -s.lineno)[:6]:
            text = _printed_text(getattr(statement.value, "args", []))
            for test in (f"{text} != {line!r}", f"{line!r} not in ({text}).splitlines()"):
                check = statements(f"assert {test}, {OUTPUT_CHECK!r}")
                yield unparse(_self_contained(rewrite(tree, {statement: check}), program))


def _printed_text(arguments: list[ast.expr]) -> str:
    if len(arguments) == 1 and not isinstance(arguments[0], ast.Starred):
        return f"str({ast.unparse(arguments[0])})"
    template = " ".join(
        str(one.value).replace("%", "%%") if isinstance(one, ast.Constant) else "%s"
        for one in arguments
    )
    values = ast.Tuple([one for one in arguments if not isinstance(one, ast.Constant)])
    return f"{template!r} % {ast.unparse(values)}"


def _only_imports(guard: ast.Try) -> bool:
    return all(isinstance(line, _IMPORTS) for line in guard.body)


def _assertions(tree: ast.Module, comparison: ResultCheck) -> Iterator[Changes]:
    """Assert what the script only printed, or tested with an `if`."""
    numpy = statements("import numpy as np") if not loads(tree, "np") else []
    if comparison.against == "printed":
        expected, actual = _side_by_side(tree)
        if len(expected) == len(actual) == 1:
            check = f"np.testing.assert_allclose({actual[0]}, {expected[0]}, {_LOOSE})"
            yield {tree.body[-1]: [tree.body[-1], *numpy, *statements(check)]}
        return
    around = [s for s in walk(tree, ast.stmt) if _holds(s, comparison.line)]
    for statement in around[::-1] if comparison.against == "script" else ():
        head = getattr(statement, "test", statement)
        for node in walk(head, ast.expr) if not hasattr(head, "body") else ():
            if assertion := _assertion(node):
                yield {statement: [*numpy, *statements(assertion), statement]}


def _side_by_side(tree: ast.Module) -> tuple[list[str], list[str]]:
    """The expected values and TVM's results, each by its variable or else as it is printed."""
    names = [bound for statement in tree.body if (bound := binding(statement))]
    expected = [name for name, _ in names if EXPECTED_NAME.search(name)]
    actual = [name for name, value in names if "numpy()" in ast.unparse(value)]
    prints = (s.value for s in tree.body if isinstance(s, ast.Expr) and callee(s.value) == "print")
    labelled: dict[bool, list[str]] = {True: [], False: []}
    for label, value in (pair for call in prints for pair in pairwise(getattr(call, "args", ()))):
        if isinstance(label, ast.Constant) and not isinstance(value, ast.Constant):
            labelled[bool(EXPECTED_LABEL.search(str(label.value)))].append(ast.unparse(value))
    return expected or labelled[True], actual or [v for v in labelled[False] if "numpy()" in v]


def _assertion(node: ast.expr) -> str | None:
    name = callee(node)
    if isinstance(node, ast.Call) and len(node.args) >= 2:
        operands = ", ".join(map(ast.unparse, node.args[:2]))
        if re.fullmatch(r"(np|numpy)\.(allclose|isclose)", name):
            tolerances = {"rtol": "1e-5", "atol": "1e-8"}
            tolerances |= dict(zip(tolerances, map(ast.unparse, node.args[2:]), strict=False))
            tolerances |= {k.arg: ast.unparse(k.value) for k in node.keywords if k.arg}
            options = ", ".join(f"{key}={value}" for key, value in tolerances.items())
            return f"np.testing.assert_allclose({operands}, {options})"
        if re.fullmatch(r"(np|numpy)\.array_equ(al|iv)", name):
            return f"np.testing.assert_array_equal({operands})"
        if name.endswith(("structural_equal", "allclose", ".equal")) and "assert" not in name:
            return f"assert {ast.unparse(node)}"
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        sides = [node.left, node.right]
    elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
        sides = [node.left, node.comparators[0]]
    else:
        return None
    return f"np.testing.assert_allclose({', '.join(map(ast.unparse, sides))}, {_LOOSE})"


def _self_contained(tree: ast.Module, program: Program) -> ast.Module:
    changes: Changes = {}
    for statement in tree.body:
        if isinstance(statement, ast.If) and "__name__ ==" in ast.unparse(statement.test):
            runners = ("testing.main(", "pytest.main(")
            changes[statement] = [
                s for s in statement.body if not any(r in _code(s) for r in runners)
            ]
    tree = mend(rewrite(tree, changes))
    tree = _imports_first(_calling_its_tests(tree))

    setup = [f"os.environ[{name!r}] = {value!r}" for name, value in program.env.items()]
    setup = ["import os", *setup] if setup else []
    parsers = [c for c in walk(tree, ast.Call) if re.search(r"parse(_known)?_args$", callee(c))]
    argv = expression(repr(list(program.argv)))
    tree = rewrite(tree, {c: ast.Call(c.func, [argv], c.keywords) for c in parsers if not c.args})
    if "sys.argv" in _code(tree) or (program.argv and not parsers):
        setup += ["import sys", f"sys.argv[1:] = {ast.unparse(argv)}"]
    futures = sum(getattr(statement, "module", "") == "__future__" for statement in tree.body)
    tree.body[futures:futures] = statements("\n".join(setup))
    return tree


def _imports_first(tree: ast.Module) -> ast.Module:
    """TVM's imports leave the functions, unless the script prepares for them."""
    if re.search(r"\b(environ|sys\.path)\b", _code(tree)):
        return tree
    inner = [
        statement
        for function in walk(tree, ast.FunctionDef)
        for statement in function.body
        if re.match(r"(import|from) (tvm|numpy)\b", _code(statement))
    ]
    tree = rewrite(tree, dict.fromkeys(inner))
    at = sum(getattr(statement, "module", "") == "__future__" for statement in tree.body)
    tree.body[at:at] = {_code(s): s for s in inner}.values()
    return tree


def _code(node: ast.AST) -> str:
    return ast.unparse(ast.fix_missing_locations(node))


def _is_test(node: ast.stmt) -> bool:
    is_named = isinstance(node, ast.FunctionDef) and node.name.startswith("test")
    return is_named and not is_decorated(node, "prim_func", "function", "fixture")


def _calling_its_tests(tree: ast.Module) -> ast.Module:
    """Tests become plain functions under another name, which the script then calls."""
    calls: list[ast.stmt] = []
    owners: list[ast.Module | ast.ClassDef] = [c for c in tree.body if isinstance(c, ast.ClassDef)]
    for owner in [tree, *owners]:
        for test in filter(_is_test, owner.body):
            assert isinstance(test, ast.FunctionDef)
            uses = loads(tree, test.name)
            test.name = f"check{test.name.removeprefix('test')}"
            for use in uses:
                use.id = test.name
            if not uses:
                instance = f"{owner.name}()." if isinstance(owner, ast.ClassDef) else ""
                calls += _calls(test, instance + test.name)
            test.decorator_list = []
    tree.body += calls
    return tree


def _calls(test: ast.FunctionDef, name: str) -> list[ast.stmt]:
    loops = []
    for mark in test.decorator_list:
        if isinstance(mark, ast.Call) and callee(mark).endswith("parametrize") and mark.args[1:]:
            names = ", ".join(re.findall(r"\w+", ast.unparse(mark.args[0])))
            loops.append(f"for {names} in {ast.unparse(mark.args[1])}:")
    parameters = [argument.arg for argument in test.args.args if argument.arg != "self"]
    lines = [*loops, f"{name}({', '.join(parameters)})"]
    return statements("\n".join(" " * depth + line for depth, line in enumerate(lines)))
