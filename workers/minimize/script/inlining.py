"""Edits that say the same in fewer lines."""

import ast
from collections.abc import Iterator

from workers.minimize.script.size import LINE_LENGTH
from workers.minimize.script.sweep import is_dataflow, is_output, reads
from workers.source.nodes import binding, blocks, is_decorated, loads, stores, walk
from workers.source.tree import Changes, rewrite

WIDEST_INLINED = LINE_LENGTH
_STATELESS = {"tvm", "relax", "relay", "te"}
_DEFERRED = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def _evaluated_once(statement: ast.stmt) -> set[ast.AST]:
    """The parts of a statement that are evaluated once, and before any others."""
    head: ast.AST = statement
    if isinstance(statement, ast.For | ast.If):
        head = statement.iter if isinstance(statement, ast.For) else statement.test
    elif hasattr(statement, "body"):
        return set()
    deferred = {
        n for outer in ast.walk(head) if isinstance(outer, _DEFERRED) for n in ast.walk(outer)
    }
    return set(ast.walk(head)) - deferred


def inline_functions(tree: ast.Module) -> Iterator[Changes]:
    """A function that is called in one place."""
    for function in tree.body:
        if not isinstance(function, ast.FunctionDef) or function.decorator_list:
            continue
        uses = loads(tree, function.name)
        call = next((c for c in walk(tree, ast.Call) if uses == [c.func]), None)
        site = (
            next((s for s in walk(tree, ast.stmt) if call in _evaluated_once(s)), None)
            if call
            else None
        )
        if not call or not site or site in walk(function, ast.stmt):
            continue
        body, result = function.body, None
        if isinstance(body[-1], ast.Return):
            result, body = body[-1].value, body[:-1]
        nested = {n for inner in walk(function, ast.FunctionDef)[1:] for n in ast.walk(inner)}
        exits = ast.Return | ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal
        if any(isinstance(n, exits) and n not in nested for s in body for n in ast.walk(s)):
            continue
        if (given := _arguments(function, call)) is None:
            continue
        given = {name: value for name, value in given.items() if ast.unparse(value) != name}
        assigned = {n.id for n in walk(function, ast.Name) if isinstance(n.ctx, ast.Store)}
        outside = reads(rewrite(tree, {function: None}))
        if any(outside[name] for name in {*given, *assigned} - set(stores(site))):
            continue
        before = [ast.Assign([ast.Name(name, ast.Store())], value) for name, value in given.items()]
        if result is None and isinstance(site, ast.Expr) and site.value is call:
            yield {function: None, site: [*before, *body]}
        elif result:
            yield {function: None, site: [*before, *body, site], call: result}


def _arguments(function: ast.FunctionDef, call: ast.Call) -> dict[str, ast.expr] | None:
    signature = function.args
    names = [argument.arg for argument in signature.args]
    given = dict(zip(names[::-1], signature.defaults[::-1], strict=False))
    given |= dict(zip(names, call.args, strict=False))
    given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
    unusual = signature.vararg or signature.kwarg or signature.kwonlyargs or signature.posonlyargs
    if unusual or set(given) != set(names) or any(isinstance(a, ast.Starred) for a in call.args):
        return None
    return {name: given[name] for name in names}


def inline_variables(tree: ast.Module) -> Iterator[Changes]:
    """A value that is read once, by the next statement; or a constant or an alias, anywhere."""
    functions = walk(tree, ast.FunctionDef)
    scopes = {node: function for function in functions for node in walk(function, ast.stmt)}
    for owner, block in list(blocks(tree))[::-1]:
        for position, statement in reversed(list(enumerate(block))):
            if isinstance(owner, ast.ClassDef) or not (bound := binding(statement)):
                continue
            name, value = bound
            scope: ast.AST = scopes.get(statement, tree)
            later = [s for s in block[position + 1 :] if not (is_dataflow(owner) and is_output(s))]
            is_pure = is_decorated(scope, "function")
            changes: Changes | None = None
            if _is_fixed(name, value, scope):
                changes = dict.fromkeys(loads(scope, name), value)
            elif later:
                changes = _into_reader(name, value, later, scope, anywhere=is_pure)
            if changes:
                yield {statement: None, **changes}


def _is_fixed(name: str, value: ast.expr, scope: ast.AST) -> bool:
    assigned = stores(scope)
    if isinstance(value, ast.Name):
        return assigned.count(name) == 1 and assigned.count(value.id) <= 1 and name != "cls"
    is_short = len(ast.unparse(value)) <= 20
    return isinstance(value, ast.Constant) and is_short and assigned.count(name) == 1


def _into_reader(
    name: str, value: ast.expr, later: list[ast.stmt], scope: ast.AST, *, anywhere: bool
) -> Changes | None:
    reader = next((s for s in later if loads(s, name)), None) if anywhere else later[0]
    uses = loads(reader, name) if reader else []
    if not reader or len(uses) != 1 or uses[0] not in _evaluated_once(reader):
        return None
    if not anywhere and _is_overtaken(value, uses[0], reader):
        return None
    inner = [f for f in walk(scope, ast.FunctionDef) if f is not scope and name not in stores(f)]
    if any(loads(function, name) for function in inner):
        return None
    rebinds = (binding(reader) or ("",))[0] == name
    if reads(scope)[name] - reads(value)[name] > 1 and not rebinds:
        following = sum(len(loads(s, name)) for s in later)
        if following > 1 or stores(scope).count(name) == 1 or later[-1] not in _body(scope):
            return None
    changes: Changes = {uses[0]: value}
    line = ast.unparse(ast.fix_missing_locations(rewrite(reader, changes))).partition("\n")[0]
    return changes if len(line) + reader.col_offset <= WIDEST_INLINED else None


def _is_overtaken(value: ast.expr, use: ast.Name, reader: ast.stmt) -> bool:
    """Whether a call that may share state with the value would come to run before it."""
    shared = set(reads(value)) - _STATELESS
    calls = walk(reader, ast.Call) if walk(value, ast.Call) else []
    start = (use.lineno, use.col_offset)
    earlier = (call for call in calls if (call.end_lineno or 0, call.end_col_offset or 0) <= start)
    return any(shared.intersection(reads(call)) for call in earlier)


def _body(scope: ast.AST) -> list[ast.stmt]:
    return getattr(scope, "body", [])


def merge_imports(tree: ast.Module) -> Iterator[Changes]:
    first: dict[str | None, ast.ImportFrom] = {}
    for statement in tree.body:
        if isinstance(statement, ast.ImportFrom) and statement.names[0].name != "*":
            earlier = first.setdefault(statement.module, statement)
            if earlier is not statement:
                names = {ast.unparse(alias): alias for alias in earlier.names + statement.names}
                merged = ast.ImportFrom(statement.module, [names[n] for n in sorted(names)], 0)
                yield {earlier: merged, statement: None}
