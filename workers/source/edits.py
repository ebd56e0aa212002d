"""Replaces pieces of a script in place, so that all else stays as it was written."""

import ast
from collections.abc import Mapping
from itertools import accumulate
from typing import TypeVar

Placed = TypeVar("Placed", bound=ast.expr | ast.stmt)


class Edits:
    def __init__(self, source: str) -> None:
        self._text = source.encode()  # the syntax tree counts columns in bytes
        self._starts = [0, *accumulate(map(len, self._text.splitlines(keepends=True)))]
        self._edits: list[tuple[int, int, str]] = []

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)

    def replace(self, node: ast.expr | ast.stmt, text: str) -> None:
        self.splice(*self.span(node), text)

    def replace_within(self, node: ast.expr, old: str, new: str) -> None:
        """The first `old` in the node's text, if there is one."""
        if (start := self._text.find(old.encode(), *self.span(node))) >= 0:
            self.splice(start, start + len(old.encode()), new)

    def text(self, node: ast.expr | ast.stmt | ast.keyword) -> str:
        """As it was written."""
        return self._text[slice(*self.span(node))].decode()

    def splice(self, start: int, end: int, text: str) -> None:
        self._edits.append((start, end, text))

    def result(self) -> str:
        """Where two edits overlap, the earlier in the text wins."""
        pieces, done = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            if start >= done:
                pieces += [self._text[done:start], text.encode()]
                done = end
        return b"".join([*pieces, self._text[done:]]).decode()


def replaced(source: str, texts: Mapping[Placed, str]) -> str:
    """The nodes are those of the source's own tree."""
    edits = Edits(source)
    for node, text in texts.items():
        edits.replace(node, text)
    return edits.result()
