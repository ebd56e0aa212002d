"""Lay a graph out from left to right, for a template to draw as SVG."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from bot.comment.text import line
from workers.model.minimized import Graph

_HEIGHT, _GAP, _ROW, _LETTER, _MARGIN = 28, 28, 44, 8, 4


@dataclass(frozen=True)
class Box:
    label: str
    x: int
    y: int
    width: int
    height: int = _HEIGHT


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[str]
    """SVG path data."""


def draw(graph: Graph) -> Drawing:
    count = len(graph.operators)
    edges = sorted({(a, b) for a, b in graph.edges if 0 <= a < count and 0 <= b < count})
    boxes: dict[int, Box] = {}
    x = _MARGIN
    for column in _columns(count, edges):
        labels = {node: line(graph.operators[node], 24) for node in column}
        width = max(map(len, labels.values())) * _LETTER + 20
        # Level with its inputs, a node's arrows cross fewest others.
        level = {
            node: fmean([boxes[a].y for a, b in edges if b == node and a in boxes] or [_MARGIN])
            for node in column
        }
        free = _MARGIN
        for node in sorted(column, key=level.__getitem__):
            boxes[node] = Box(labels[node], x, max(free, round(level[node])), width)
            free = boxes[node].y + _ROW
        x += width + _GAP
    height = max(box.y for box in boxes.values()) + _HEIGHT + _MARGIN
    arrows = [_arrow(boxes[a], boxes[b]) for a, b in edges]
    return Drawing(x - _GAP + _MARGIN, height + _ROW // 2, list(boxes.values()), arrows)


def _columns(count: int, edges: list[tuple[int, int]]) -> list[list[int]]:
    """Each node to the right of all its inputs, which come before it in the graph."""
    depth = [0] * count
    for source, sink in edges:
        depth[sink] = max(depth[sink], depth[source] + 1)
    columns = defaultdict(list)
    for node in range(count):
        columns[depth[node]].append(node)
    return [columns[key] for key in sorted(columns)]


def _arrow(source: Box, sink: Box) -> str:
    x1, y1 = source.x + source.width, source.y + _HEIGHT // 2
    x2, y2 = sink.x, sink.y + _HEIGHT // 2
    if x2 - x1 <= _GAP:
        return f"M{x1} {y1}C{x1 + _GAP // 2} {y1} {x2 - _GAP // 2} {y2} {x2} {y2}"
    # An arrow that skips columns runs in the lane below its source's row.
    lane, bend = y1 + _ROW // 2, _GAP // 2
    return (
        f"M{x1} {y1}C{x1 + bend} {y1} {x1 + bend} {lane} {x1 + _GAP} {lane}H{x2 - _GAP}"
        f"C{x2 - bend} {lane} {x2 - bend} {y2} {x2} {y2}"
    )
