"""A TVMScript module lifted out of its script, under a driver of ours."""

import ast
import re
from collections.abc import Iterator
from textwrap import dedent

from workers.minimize.recording import Recording
from workers.minimize.script.sweep import unused_imports
from workers.minimize.script.tvmscript import relax_functions
from workers.porting.texts import implied_imports
from workers.source.flow import origins
from workers.source.names import undefined_names
from workers.source.nodes import binding, callee, is_decorated, long_strings, walk
from workers.source.parsing import expression, parse, statements
from workers.source.tree import Changes, rewrite, unparse


def written_in(source: str, story: Recording) -> str | None:
    """The module as the script has it, with the imports and constants that it needs."""
    tree = ast.parse(source)
    modules = [c for c in walk(tree, ast.ClassDef) if is_decorated(c, "ir_module")]
    module = next((c for c in modules if c.name == story.module_name), None)
    if not module:
        return None
    imports = [s for s in tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
    body: list[ast.stmt] = [module]
    needed = undefined_names(unparse(ast.Module([*imports, *body], [])))
    for statement in tree.body[::-1]:
        if (binding(statement) or ("",))[0] in needed:
            body.insert(0, statement)
            needed = undefined_names(unparse(ast.Module([*imports, *body], [])))
    return None if needed else unparse(ast.Module([*imports, *body], []))


def printed(story: Recording) -> str | None:
    """The module as TVM prints it, unless its constants are left out of that."""
    text = re.sub(r"(?m)^# (?=from tvm|import tvm)", "", story.module_text or "")
    try:
        return text if "class Module" in text and not undefined_names(text) else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parsed_text_as_code(source: str) -> str | None:
    """With the TVMScript that it hands to `from_source` written as code, which reduces better."""
    tree = ast.parse(source)
    for call in walk(tree, ast.Call):
        given = origins(tree, call.args[:1]) if callee(call).endswith("from_source") else []
        texts = [dedent(text) for node, text in long_strings(tree) if node in given]
        if len(texts) != 1 or not (code := parse(texts[0])) or not code.body:
            continue
        if isinstance(last := code.body[-1], ast.ClassDef | ast.FunctionDef):
            holder = next(s for s in tree.body if call in ast.walk(s))
            head = statements(implied_imports(texts[0]))
            changes: Changes = {call: ast.Name(last.name, ast.Load()), holder: [*code.body, holder]}
            return cleaned(unparse(ast.Module([*head, *rewrite(tree, changes).body], [])))
    return None


def _is_inputs(statement: ast.stmt) -> bool:
    return (binding(statement) or ("",))[0] == "inputs"


def _noise(seed: object, shape: object, dtype: str) -> str:
    return f"np.random.default_rng({seed}).normal(size={shape}).astype({dtype!r})"


def fit_inputs(tree: ast.Module) -> ast.Module:
    """Make `inputs` fit the parameters of `main`. Raises ValueError if it cannot."""
    main = [function for function in relax_functions(tree) if function.name == "main"]
    if not main:
        raise ValueError("there is no main")
    tensors = []
    for parameter in main[0].args.args:
        annotation = parameter.annotation
        if not (isinstance(annotation, ast.Call) and callee(annotation).endswith("Tensor")):
            raise ValueError("not a tensor")
        extents, element, *_ = (
            *annotation.args,
            *(keyword.value for keyword in annotation.keywords),
        )
        tensors.append((tuple(ast.literal_eval(extents)), str(ast.literal_eval(element))))
    shapes, dtypes = [shape for shape, _ in tensors], {dtype for _, dtype in tensors}
    if len(shapes) > 1 and len(dtypes) == 1 and "float" in (dtype := dtypes.pop()):
        code = f"[{_noise('i', 'shape', dtype)} for i, shape in enumerate({shapes})]"
    else:
        # Integers may be indices, and only zero is sure to be within bounds.
        arrays = (
            _noise(seed, shape, dtype) if "float" in dtype else f"np.zeros({shape}, {dtype!r})"
            for seed, (shape, dtype) in enumerate(tensors)
        )
        code = f"[{', '.join(arrays)}]"
    found = [binding(statement) for statement in tree.body if _is_inputs(statement)]
    return rewrite(tree, {bound[1]: expression(code) for bound in found if bound})


def driver_nodes(tree: ast.Module) -> Iterator[ast.AST]:
    """All but the Relax functions, their inputs and the passes. A kernel may only go whole."""
    free: set[ast.AST] = {n for function in relax_functions(tree) for n in ast.walk(function)}
    free.update(f for module in walk(tree, ast.ClassDef) for f in module.body)
    free.update(n for s in tree.body if _is_inputs(s) for n in ast.walk(s) if n is not s)
    for call in walk(tree, ast.Call):
        if callee(call).endswith("Sequential"):
            free.update([call, *getattr(call.args[0], "elts", ())])
    return (node for node in ast.walk(tree) if node not in free)


def cleaned(source: str) -> str:
    """A driver without repeated imports, and without those that it does not need."""
    tree = ast.parse(source)
    imports = {
        ast.unparse(s): s for s in tree.body[::-1] if isinstance(s, ast.Import | ast.ImportFrom)
    }
    repeated = [s for s in tree.body if imports.get(ast.unparse(s), s) is not s]
    tree = rewrite(tree, dict.fromkeys(repeated))
    return unparse(rewrite(tree, unused_imports(tree)))
