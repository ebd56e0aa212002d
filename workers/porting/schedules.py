"""A TE schedule that nothing was done to is the same loops as `te.create_prim_func` makes.

A schedule that was changed is left alone. Its steps are the likely cause of the bug, and no later
release has them, so to drop them would show a fix where there is none.
"""

import ast

from workers.porting.calls import tvm_calls
from workers.source.edits import Edits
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
    # What is only lowered cannot be ported: `create_prim_func` lowers nothing.
    if not uses <= set(consumers) or not any(consumers[use] in builds for use in uses):
        return source
    printed = {call.args[0] for call in walk(tree, ast.Call) if _is_print(call)}
    if any(consumers[use] not in (*builds, *printed) for use in uses):
        return source

    edits = Edits(source)
    for statement in assigned:
        edits.replace(statement, "pass")
    for use in uses:
        call = consumers[use]
        given = dict(zip(_BUILD, map(edits.text, call.args), strict=False))
        given |= {keyword.arg or "": edits.text(keyword.value) for keyword in call.keywords}
        if "args" not in given or "binds" in given:
            return source
        function = f"tvm.te.create_prim_func({given['args']})"
        target = given.get("target", '"llvm"')
        if "target_host" in given:
            target = f"tvm.target.Target({target}, host={given['target_host']})"
        edits.replace(
            call, f"{edits.text(call.func)}({function}, {target})" if call in builds else function
        )
    return edits.result()


def _is_print(call: ast.Call) -> bool:
    return getattr(call.func, "id", "") == "print" and len(call.args) == 1
