"""A TE schedule that nothing was done to is the same loops as `te.create_prim_func` makes.

A schedule that was changed is left alone. Its steps are the likely cause of the bug, and no later
release has them, so to drop them would show a fix where there is none.
"""

import ast

from workers.porting.calls import tvm_calls
from workers.source.edits import Edits
from workers.source.names import imported
from workers.source.nodes import binding, loads, walk

_BUILD = ("inputs", "args", "target", "target_host")


def to_prim_func(source: str, tree: ast.Module) -> str:
    named = dict(tvm_calls(tree))
    made = [call for call, name in named.items() if name == "tvm.te.create_schedule"]
    builds = [call for call, name in named.items() if name == "tvm.build"]
    lowerings = [call for call, name in named.items() if name == "tvm.lower"]
    assigned = {
        statement: bound[0]
        for statement in walk(tree, ast.stmt)
        if (bound := binding(statement)) and bound[1] in made
    }
    # Each place in which a schedule is read: by its name, or as it is made.
    uses: set[ast.expr] = {use for name in assigned.values() for use in loads(tree, name)}
    uses |= set(made) - {value for s in assigned for value in ast.walk(s)}
    consumers = {call.args[0]: call for call in (*builds, *lowerings) if call.args}
    printed = {call.args[0] for call in walk(tree, ast.Call) if _is_print(call)}
    unread = {statement.value for statement in walk(tree, ast.Expr)}
    # Nothing makes the same IR as `tvm.lower` did, so a script that reads it cannot be ported.
    if not uses or not all(consumers.get(use) in (*builds, *printed, *unread) for use in uses):
        return source

    edits = Edits(source)
    for statement in assigned:
        edits.replace(statement, "pass" if "tvm" in imported(tree) else "import tvm")
    for use in uses:
        call = consumers[use]
        parameters = _BUILD if call in builds else _BUILD[:2]
        given = dict(zip(parameters, map(edits.text, call.args), strict=False))
        given |= {keyword.arg or "": edits.text(keyword.value) for keyword in call.keywords}
        if "args" not in given or "binds" in given:
            return source
        function = f"tvm.te.create_prim_func({given['args']})"
        target = given.get("target", '"llvm"')
        if "target_host" in given:
            target = f"tvm.target.Target({target}, host={given['target_host']})"
        # A build lowers too. Where there is one, a print beside it need not lower again.
        is_shown = call in printed and call not in builds and builds
        edits.replace(call, function if is_shown else f"tvm.build({function}, {target})")
    return edits.result()


def _is_print(call: ast.Call) -> bool:
    return getattr(call.func, "id", "") == "print" and len(call.args) == 1
