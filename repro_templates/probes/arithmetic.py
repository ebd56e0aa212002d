"""Checks TVM's arithmetic analyses on the integer expressions of the script's kernels.

Each expression is evaluated in plain Python for values of its loop variables. The first answer of
TVM's that one of those values refutes is reported.
"""

import contextlib
import itertools
import operator
import pkgutil
import sys
from collections.abc import Callable, Iterator
from typing import Any

from repro_templates import compat
from repro_templates.probes.recorder import Recorder

MOST_EXPRESSIONS = 200
MOST_POINTS = 1024
_LARGEST = 1 << 31
"""Beyond it TVM's integers may wrap round, and Python's do not."""

Point = dict[Any, int]


def _truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name.lower()) for name in ("Add", "Sub", "Mul", "FloorDiv")},
    **{name: getattr(operator, name.lower()) for name in ("EQ", "NE", "LT", "LE", "GT", "GE")},
    **{"FloorMod": operator.mod, "Min": min, "Max": max, "And": min, "Or": max},
    **{"Div": _truncated, "Mod": lambda a, b: a - b * _truncated(a, b)},
}


def _value(expression: Any, point: Point) -> int:
    """Raises for anything but plain arithmetic on the point's variables."""
    match kind := type(expression).__name__:
        case "IntImm":
            return int(expression.value)
        case "Not":
            return int(not _value(expression.a, point))
        case "Select":
            is_true = _value(expression.condition, point)
            return _value(expression.true_value if is_true else expression.false_value, point)
        case _ if kind in _BINARY:
            value = int(_BINARY[kind](_value(expression.a, point), _value(expression.b, point)))
            if abs(value) >= _LARGEST:
                raise OverflowError
            return value
    return point[expression]


def _nodes(root: Any) -> list[Any]:
    """Each after its parts."""
    nodes: list[Any] = []
    for home in compat.TIR_HOMES:
        with contextlib.suppress(ImportError, AttributeError):
            pkgutil.resolve_name(f"tvm.{home}.stmt_functor:post_order_visit")(root, nodes.append)
            break
    return nodes


def _ranges(nodes: list[Any]) -> dict[Any, range]:
    """Of the variables of loops and blocks, where their bounds are constants."""
    spans = [(node.loop_var, node) for node in nodes if hasattr(node, "loop_var")]
    spans += [(axis.var, axis.dom) for node in nodes for axis in getattr(node, "iter_vars", ())]
    ranges = {}
    for variable, span in spans:
        with contextlib.suppress(Exception):
            ranges[variable] = range(start := _value(span.min, {}), start + _value(span.extent, {}))
    return ranges


def _refuted(expression: Any, ranges: dict[Any, range]) -> Iterator[dict[str, str]]:
    tvm, analyzer = sys.modules["tvm"], compat.find("tvm.sym").Analyzer()
    variables = [node for node in _nodes(expression) if node in ranges]
    if not variables or "uint" in str(expression.script()):
        return
    for variable in variables:
        analyzer.bind(variable, tvm.ir.Range(ranges[variable].start, ranges[variable].stop))
    each = round(MOST_POINTS ** (1 / len(variables)))
    values = ([*ranges[variable][:each], ranges[variable][-1]] for variable in variables)
    points = [dict(zip(variables, one, strict=True)) for one in itertools.product(*values)]
    truth = [_value(expression, point) for point in points]

    bound, steps = analyzer.const_int_bound(expression), analyzer.modular_set(expression)
    low, high, stride, base = map(int, (bound.min_value, bound.max_value, steps.coeff, steps.base))
    # The simplifiers build on the other two, so those are asked first.
    claims: list[tuple[str, str, Callable[[Point, int], bool]]] = [
        (
            "modular_set",
            f"{stride} * n + {base}",
            lambda _, v: not (v - base) % (stride or _LARGEST),
        ),
        ("const_int_bound", f"[{low}, {high}]", lambda _, v: low <= v <= high),
    ]
    for name in ("rewrite_simplify", "canonical_simplify"):
        simpler = getattr(analyzer, name)(expression)
        claims.append((name, str(simpler), lambda p, v, e=simpler: _value(e, p) == v))  # type: ignore[misc]
    for analysis, answer, holds in claims:
        for point, value in zip(points, truth, strict=True):
            if not holds(point, value):
                facts = {"expression": str(expression), "answer": answer, "value": str(value)}
                yield {"analysis": analysis} | {key: text[:200] for key, text in facts.items()}


def _first_refuted(module: Any) -> dict[str, str]:
    functions = module.functions.values() if hasattr(module, "functions") else [module]
    for kernel in (function for function in functions if type(function).__name__ == "PrimFunc"):
        nodes = _nodes(kernel.body)
        ranges = _ranges(nodes)
        for node in [node for node in nodes if type(node).__name__ in _BINARY][:MOST_EXPRESSIONS]:
            with contextlib.suppress(Exception):  # it reads a buffer, or is not about integers
                return next(_refuted(node, ranges))
    return {}


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    def check() -> None:
        modules = [lineage.origin for _, lineage in recorder.lineages[-1:]]
        modules += [compiled.lineage.origin for compiled in recorder.compiles[-1:]]
        with recorder.inside(), contextlib.suppress(Exception):
            recorder.report("arithmetic", next(filter(None, map(_first_refuted, modules)), {}))

    recorder.on_finish.append(check)
