"""Edits to propose for a model, the boldest first. The format's Reducer carries them out."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from workers.minimize.graph.model import Outline, OutlineTensor
from workers.minimize.orders import chunks

Edit = dict[str, Any]

SMALL_ENOUGH = 8
"""Elements of a tensor below which single axes are not worth a trial each."""
FEW_NODES = 16
SHORTEST_STRETCH, MOST_STRETCHES = 24, 8
_LONG_LITERAL = re.compile(r"(np\.array|torch\.tensor)\((.{60}|.*\.\d\d)")
_LONGEST_SHAPE = 8


def _cut(keep: Iterable[int], feed: str = "") -> Edit:
    return {"name": "cut", "keep": sorted(keep), "feed": feed}


def top_level(outline: Outline) -> list[int]:
    return [i for i in outline.operators if not outline.nodes[i].nested]


def around(outline: Outline, blamed: Sequence[int]) -> Iterator[Edit]:
    """The node at which the failure shows, with ever more of what feeds it."""
    top = set(top_level(outline))
    for node in [position for position in blamed if position in top][:1]:
        yield _cut({node})
        parents = top.intersection(outline.nodes[node].parents)
        yield from (_cut({node, parent}) for parent in sorted(parents)[:4])
        keep, frontier, depth = {node}, {node}, 0
        while frontier:
            frontier = {p for i in frontier for p in outline.nodes[i].parents if p in top} - keep
            keep |= frontier
            depth += 1
            if len(keep) > 2 and (depth.bit_count() == 1 or not frontier):
                yield _cut(keep)


def exposing(outline: Outline) -> Iterator[Edit]:
    """Stretches of the graph in their order, each with all its values as outputs."""
    top = top_level(outline)
    length = max(SHORTEST_STRETCH, math.ceil(len(top) / MOST_STRETCHES))
    for start in range(0, len(top), length):
        yield _cut(top[start : start + length]) | {"then": [{"name": "expose"}]}


def halves(outline: Outline) -> Iterator[Edit]:
    """A bug within a quarter of the nodes, in their order, is in one of these three."""
    top = top_level(outline)
    half, quarter = len(top) // 2, len(top) // 4
    if half:
        yield _cut(top[:half])
        yield _cut(top[half:])
    if quarter > 1:
        yield _cut(top[quarter:-quarter])


def drop_runs(length: int, outline: Outline) -> Iterator[Edit]:
    """All but one run of this many nodes, the last run first."""
    top = top_level(outline)
    for end in range(len(top), 0, -length) if len(top) > length else ():
        yield _cut(top[: max(end - length, 0)] + top[end:])


def drop_feeders(outline: Outline, *, is_vouched_for: bool) -> Iterator[Edit]:
    """Nodes that a plain cut could not spare, as it matters in what form their results arrive.

    Many operators fail alike on a shape that is open, or unknown until the model runs. Only a
    release that passes can tell that from the bug at hand, unless one operator is all that is left.
    """
    top = top_level(outline)
    if not 1 < len(top) <= FEW_NODES:
        return
    read = {parent for i in top for parent in outline.nodes[i].parents}
    sources = [i for i in top if i in read and not set(top).intersection(outline.nodes[i].parents)]
    keeps = [[i] for i in top if i not in read]
    keeps.append([i for i in top if not outline.nodes[i].folded or i not in read])
    keeps += [[i for i in top if i != source] for source in sources]
    for keep in (keep for keep in keeps if len(keep) < len(top)):
        lost = {p for i in keep for p in outline.nodes[i].parents if p in top and p not in keep}
        loses_folded = any(outline.nodes[parent].folded for parent in lost)
        feeds = ["constants", *["inputs"] * (loses_folded and (is_vouched_for or len(keep) == 1))]
        yield from (_cut(keep, feed) for feed in ("", *feeds, *["open"] * is_vouched_for))


def enter_bodies(outline: Outline) -> Iterator[Edit]:
    for position, node in enumerate(outline.nodes):
        for body in node.bodies[::-1]:
            yield {"name": "enter", "node": position, "body": body}


def drop_outputs(outline: Outline) -> Iterator[Edit]:
    if outline.outputs > 1:
        for chunk in chunks(range(outline.outputs)):
            yield {"name": "keep_outputs", "keep": list(chunk)}


def rewire(outline: Outline) -> Iterator[Edit]:
    if len(outline.operators) < 2:
        return
    readers = Counter(parent for node in outline.nodes for parent in node.parents)
    for position in outline.operators[::-1]:
        node = outline.nodes[position]
        own = {
            p for p in node.parents if readers[p] == 1 and outline.nodes[p].operator != "Constant"
        }
        for operand, (source, is_known) in enumerate(zip(node.sources, node.known, strict=False)):
            if node.bodies or is_known != node.folded:  # a shape cannot stand in for data
                continue
            # To bypass the first or the last node of a chain is a cut, which has been tried.
            if node.nested or node.parents:
                yield {"name": "bypass", "node": position, "operand": operand}
            if own - {source} and len(set(node.known)) == 1:
                yield {"name": "repeat_operand", "node": position, "operand": operand}


def drop_details(outline: Outline) -> Iterator[Edit]:
    if outline.dynamic:
        yield {"name": "fix_shapes"}
    if len(outline.operators) < len(outline.nodes):
        yield {"name": "hoist_constants"}
    for position in outline.operators:
        node = outline.nodes[position]
        if len(node.attributes) > 2:
            yield {"name": "drop_attributes", "node": position, "names": node.attributes}
        for name in node.attributes:
            yield {"name": "drop_attributes", "node": position, "names": [name]}
        if node.operands > 2:
            yield {"name": "drop_operand", "node": position, "operand": node.operands - 1}


def _is_shape(tensor: OutlineTensor) -> bool:
    is_short = len(tensor.shape) == 1 and tensor.shape[0] <= _LONGEST_SHAPE
    return tensor.constant and tensor.dtype in ("int64", "int32") and is_short


def _crop(tensors: Sequence[OutlineTensor], swaps: dict[int, int], *, shapes_too: bool) -> Edit:
    shapes = {t.name: [swaps.get(extent, extent) for extent in t.shape] for t in tensors}
    return {"name": "crop", "shapes": shapes, "extents": list(swaps.items()) if shapes_too else []}


def shrink_shapes(outline: Outline, least: int) -> Iterator[Edit]:
    """Equal extents shrink together, since operators mostly want them to stay equal."""
    data = [tensor for tensor in outline.tensors if not _is_shape(tensor)]
    extents = sorted({extent for tensor in data for extent in tensor.shape if extent > 1})[::-1]
    ways = (False, True) if outline.numbers or len(data) < len(outline.tensors) else (False,)
    for new in (least, least + 1):
        if swaps := {old: new for old in extents if old > new}:
            yield _crop(data, swaps, shapes_too=False)
            if set(swaps).intersection(outline.numbers):
                yield _crop(data, swaps, shapes_too=True)
    # Such as the size of a split, which holds up the extent that it divides.
    halved = {old: old // 2 for old in (*extents, *outline.numbers) if old // 2 >= max(least, 2)}
    if set(halved).intersection(outline.numbers):
        yield _crop(data, halved, shapes_too=True)
    for old in sorted(set(outline.numbers).difference(extents), reverse=True):
        news = (new for new in (least + 1, least + 2) if new < old)
        yield from (_crop((), {old: new}, shapes_too=True) for new in news)
    if all(math.prod(tensor.shape) <= SMALL_ENOUGH for tensor in data):
        return
    for old in extents:
        for new in sorted(n for n in {least, least + 1, least + 2, old // 2} if least <= n < old):
            yield from (_crop(data, {old: new}, shapes_too=way) for way in ways)
    for tensor in data:
        for axis, old in enumerate(tensor.shape if math.prod(tensor.shape) > SMALL_ENOUGH else ()):
            if old > least:
                shape = [*tensor.shape[:axis], least, *tensor.shape[axis + 1 :]]
                yield {"name": "crop", "shapes": {tensor.name: shape}, "extents": []}


def simplify_values(outline: Outline, *, is_fed: bool, in_range: bool) -> Iterator[Edit]:
    """Values that are short to write. Those of inputs matter only where the model is run.

    With `in_range`, a tensor's new values lie between its least and its greatest old one.
    """
    wordy = [
        tensor
        for tensor in outline.tensors
        if (is_fed or tensor.constant)
        and not _is_shape(tensor)
        and (not tensor.code or _LONG_LITERAL.match(tensor.code))
    ]
    for group in [wordy, *([tensor] for tensor in wordy)] if len(wordy) > 1 else [wordy]:
        names = [tensor.name for tensor in group]
        is_tiny = all(math.prod(tensor.shape) <= SMALL_ENOUGH for tensor in group)
        varied = ("rounded", "noise") if is_tiny else ("noise", "spread", "rounded")
        for pattern in ("ones", "ramp", *varied, "zeros") if names else ():
            yield {"name": "fill", "names": names, "pattern": pattern, "in_range": in_range}
    if unwritten := [tensor.name for tensor in wordy if tensor.constant and not tensor.code]:
        yield {"name": "unfreeze", "names": unwritten}


def unfreeze(outline: Outline) -> Iterator[Edit]:
    """An input can be shorter to write than a constant."""
    if names := [t.name for t in outline.tensors if t.constant and not _is_shape(t)]:
        yield {"name": "unfreeze", "names": names}


def for_a_test(outline: Outline, *, telling: bool) -> Iterator[Edit]:
    """Ways to tidy the model for a test, starting with that whose elements differ the most.

    With `telling`, an edit is refused unless the elements of the right result differ too.
    """
    steps = ("tidy", "respell", "prepare_for_test")
    then = [{"name": name} for name in steps if name in outline.edits]
    data = [tensor for tensor in outline.tensors if not _is_shape(tensor)]
    # Integers may be indices or counts, which cannot take just any value.
    floats = [tensor for tensor in data if "float" in tensor.dtype]
    for names in dict.fromkeys(tuple(t.name for t in group) for group in (data, floats, [])):
        yield {
            "name": "fill",
            "names": names,
            "pattern": "varied",
            "then": then,
            "telling": telling,
        }
    # Some results have equal elements whatever the inputs are, as that of ConstantOfShape does.
    if telling and "add_reader" in outline.edits:
        yield {"name": "add_reader", "then": then, "telling": True}
