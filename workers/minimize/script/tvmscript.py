"""Edits that know TVMScript: Relax bindings, TIR blocks, and modules."""

import ast
import re
from collections.abc import Iterator, Mapping

from workers.minimize.orders import by_bisection, chunks
from workers.minimize.script.sweep import reads, unread
from workers.source.nodes import binding, callee, is_decorated, loads, walk
from workers.source.parsing import expression, statements
from workers.source.tree import Changes


def relax_functions(tree: ast.AST) -> list[ast.FunctionDef]:
    return [f for f in walk(tree, ast.FunctionDef) if is_decorated(f, "function")]


def _bindings(function: ast.FunctionDef) -> list[tuple[ast.stmt, str, ast.expr]]:
    ordered = sorted(walk(function, ast.stmt), key=lambda statement: statement.lineno)
    found = [(statement, *bound) for statement in ordered if (bound := binding(statement))]
    return [one for one in found if not isinstance(one[2], ast.Name) or one[1] != "cls"]


def drop_functions(tree: ast.Module) -> Iterator[Changes]:
    """The functions of a module that nothing calls."""
    members = {function for module in walk(tree, ast.ClassDef) for function in module.body}
    unused = [
        function for found in unread(tree).values() for function in found if function in members
    ]
    yield from map(dict.fromkeys, (unused, *chunks(unused)))


def return_earlier(tree: ast.Module) -> Iterator[Changes]:
    for function in relax_functions(tree):
        last = function.body[-1]
        if not isinstance(last, ast.Return):
            continue
        bindings = _bindings(function)
        for position in by_bisection(range(len(bindings))):
            changes: Changes = {statement: None for statement, _, _ in bindings[position + 1 :]}
            changes[last] = ast.Return(ast.Name(bindings[position][1], ast.Load()))
            yield changes | ({function.returns: None} if function.returns else {})


def binding_to_parameter(types: Mapping[str, str], tree: ast.Module) -> Iterator[Changes]:
    """`types` are annotations by `function.binding`, as a run showed them."""
    for function in relax_functions(tree):
        for statement, name, _ in by_bisection(_bindings(function)[::-1]):
            annotation = types.get(f"{function.name}.{name}")
            if annotation and re.fullmatch(r"R\.Tensor\(\([\d, ]*\), '\w+'\)", annotation):
                parameters = [*function.args.args, ast.arg(name, expression(annotation))]
                signature = ast.arguments([], parameters, None, [], [], None, [])
                yield {statement: None, function.args: signature}


def bypass_binding(tree: ast.Module) -> Iterator[Changes]:
    """The readers of a binding read one of its operands, or a parameter."""
    for function in relax_functions(tree):
        parameters = [parameter.arg for parameter in function.args.args]
        values = {*parameters, *(name for _, name, _ in _bindings(function))}
        for statement, name, value in _bindings(function)[::-1]:
            operands = [n.id for n in walk(value, ast.Name) if n.id in values] or parameters[:1]
            for operand in dict.fromkeys(operands):
                uses: Changes = dict.fromkeys(loads(function, name), ast.Name(operand, ast.Load()))
                yield {statement: None, **uses}


def drop_parameters(tree: ast.Module) -> Iterator[Changes]:
    """Unread parameters, with the arguments that calls by name pass for them."""
    for function in walk(tree, ast.FunctionDef):
        parameters, read = function.args.args, reads(function)
        calls = [c for c in walk(tree, ast.Call) if callee(c).rpartition(".")[2] == function.name]
        unused = [i for i, p in enumerate(parameters) if not read[p.arg] and p.arg != "self"]
        if function.args.defaults or not unused:
            continue
        for chunk in (unused, *chunks(unused)):
            arguments = [call.args[i] for call in calls for i in chunk if i < len(call.args)]
            yield dict.fromkeys([*(parameters[i] for i in chunk), *arguments])


def open_blocks(tree: ast.Module) -> Iterator[Changes]:
    """A TIR block becomes its body, on the loop variables in place of its own."""
    for block in walk(tree, ast.With):
        if not re.search(r"\.s?block$", callee(block.items[0].context_expr)):
            continue
        changes: Changes = {block: block.body}
        for statement in block.body:
            call = getattr(statement, "value", None)
            if not isinstance(call, ast.Call):
                continue
            if re.search(r"\.(reads|writes|s?block_attr)$", callee(call)):
                changes[statement] = None
            elif isinstance(statement, ast.Assign) and ".axis." in callee(call) and call.args[1:]:
                names = walk(statement.targets[0], ast.Name)
                values = getattr(call.args[1], "elts", call.args[1:2])
                changes[statement] = None
                for name, value in zip(names, values, strict=False):
                    changes |= dict.fromkeys(loads(block, name.id), value)
        yield changes


def module_to_function(tree: ast.Module) -> Iterator[Changes]:
    """A module of one function needs no class."""
    has_tvm = any(alias.name == "tvm" for s in walk(tree, ast.Import) for alias in s.names)
    from_tvm = [s for s in tree.body if isinstance(s, ast.ImportFrom) and s.module == "tvm"]
    for module in tree.body if has_tvm or from_tvm else ():
        if not (isinstance(module, ast.ClassDef) and is_decorated(module, "ir_module")):
            continue
        function = module.body[0]
        if (
            module.body[1:]
            or not isinstance(function, ast.FunctionDef)
            or loads(module, module.name)
        ):
            continue
        if any(getattr(statement, "name", "") == function.name for statement in tree.body):
            continue
        made = f"{module.name} = {'tvm.' * has_tvm}IRModule({{{function.name!r}: {function.name}}})"
        changes: Changes = {module: [function, *statements(made)]}
        if not has_tvm:
            names = ", ".join(map(ast.unparse, from_tvm[0].names))
            changes[from_tvm[0]] = statements(f"from tvm import IRModule, {names}")
        yield changes
