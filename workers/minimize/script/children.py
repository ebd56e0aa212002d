"""Brings what a script does in a child process into the script's own, so that it ends with it."""

import ast
from collections.abc import Iterator

from workers.model.case import Program
from workers.source.flow import origins
from workers.source.nodes import dotted, strings, walk
from workers.source.parsing import expression, parse, statements
from workers.source.tree import Changes, rewrite, unparse

_MOST_COMMANDS = 6
_OF_POOLS = {
    "apply": "{f}(*{x})",
    "apply_async": "{f}(*{x})",
    "starmap": "[{f}(*each) for each in {x}]",
    **dict.fromkeys(("map", "map_async", "imap", "imap_unordered"), "list(map({f}, {x}))"),
}


def in_one_process(program: Program) -> Iterator[Program]:
    """Ways to do so. What the parent did with a child's result stays, for the minimizer to drop."""
    tree = ast.parse(program.source)
    if changes := _called_directly(tree):
        yield program.but(source=unparse(rewrite(tree, changes)))
    commands = [
        command
        for command in walk(tree, ast.List)
        if command.elts[1:] and dotted(command.elts[0]) == "sys.executable"
    ]
    for command in commands[:_MOST_COMMANDS]:
        yield from _as_the_child(program, tree, command)


def _called_directly(tree: ast.Module) -> Changes:
    changes: Changes = {}
    for call in walk(tree, ast.Call):
        name = dotted(call).rpartition(".")[2]
        given = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
        positional = [*map(ast.unparse, call.args)]
        if name == "Process" and "target" in given:
            more = f", **{given['kwargs']}" if "kwargs" in given else ""
            direct = f"{given['target']}(*{given.get('args', '()')}{more})"
        elif not (positional and isinstance(call.func, ast.Attribute)):
            continue
        elif name == "submit":
            changes[call] = ast.Call(call.args[0], call.args[1:], call.keywords)
            continue
        elif name in _OF_POOLS and any("Pool" in dotted(n) for n in origins(tree, [call.func])):
            arguments = (*positional[1:], given.get("args", "()"))[0]
            direct = _OF_POOLS[name].format(f=positional[0], x=arguments)
        else:
            continue
        changes[call] = _without_stars(expression(direct))
    # A child that succeeds must not stop the script before the one that fails.
    for call in walk(tree, ast.Call):
        match call.func:
            case ast.Attribute(value=future, attr="result" | "get") if future in changes:
                changes[call] = future
    for statement in walk(tree, ast.Assign):
        if statement.value in changes and dotted(statement.value).endswith("Process"):
            handle = dotted(statement.targets[0])
            changes |= dict.fromkeys(_statements_that_use(tree, handle))
    return changes


def _statements_that_use(tree: ast.Module, name: str) -> Iterator[ast.stmt]:
    for statement in walk(tree, ast.stmt):
        head = getattr(statement, "test", statement)
        owners = (dotted(attribute.value) for attribute in walk(head, ast.Attribute))
        if not hasattr(head, "body") and name in owners:
            yield statement


def _without_stars(call: ast.expr) -> ast.expr:
    match call:
        case ast.Call(args=[ast.Starred(value=ast.Tuple(elts=items) | ast.List(elts=items))]):
            call.args = items
    return call


def _as_the_child(program: Program, tree: ast.Module, command: ast.List) -> Iterator[Program]:
    words = [word for word in command.elts[1:] if getattr(word, "value", "") not in ("-u", "-B")]
    is_inline = getattr(words[0], "value", "") == "-c"
    script, *arguments = words[is_inline:] or words
    texts = [
        text
        for node in origins(tree, [script])
        if isinstance(node, ast.Constant)
        for text in strings(node)
    ]
    sources = [text for text in texts if "tvm" in text and parse(text)]
    sources += [program.source] if "__file__" in ast.unparse(script) else []
    choices = [
        [str(node.value) for node in origins(tree, [one]) if isinstance(node, ast.Constant)]
        for one in arguments
    ]
    for source in sources[:_MOST_COMMANDS]:
        for turn in range(min(max(map(len, choices), default=1), _MOST_COMMANDS)):
            argv = tuple(values[turn % len(values)] for values in choices if values)
            yield program.but(source=source, argv=argv)

    # The script works out the child's code or arguments, so it must still do that.
    code = ast.unparse(script)
    run = (
        f"exec({code}, {{'__name__': '__main__'}})"
        if is_inline
        else f"runpy.run_path({code}, run_name='__main__')"
    )
    setup = f"import runpy\nsys.argv = {ast.unparse(ast.List([script, *arguments]))}\n{run}"
    owners = [s for s in walk(tree, ast.stmt) if not hasattr(s, "body") and command in ast.walk(s)]
    if owners and "__file__" not in code:
        yield program.but(
            source=unparse(rewrite(tree, {owners[0]: [*statements(setup), owners[0]]}))
        )
