"""Messages over a pipe: a JSON object, then the files that it names, each behind its length."""

import json
import struct
from collections.abc import Callable, Mapping
from typing import Any

LENGTH = struct.Struct(">Q")
FOUND, ASIDE, GUESS = "found.py", "aside.txt", "guess.txt"
"""What a template that searches leaves: a script for the case it found, a line on any other, and
the name of the case that it ran if it found none."""
CROWDED = 10
"""On a busy machine a trial may take this many times its limit by the clock."""
SHORTEST_HANG = 2
"""Seconds. A run that is stopped sooner, by us or by its own watchdog, says nothing of TVM."""


def pack(message: Mapping[str, Any], files: Mapping[str, bytes]) -> bytes:
    parts = [json.dumps([message, list(files)]).encode(), *files.values()]
    return b"".join(piece for part in parts for piece in (LENGTH.pack(len(part)), part))


def unpack(read: Callable[[int], bytes], limit: int) -> tuple[dict[str, Any], dict[str, bytes]]:
    """`read` returns exactly that many bytes, or raises. ValueError past `limit` bytes."""

    def part() -> bytes:
        nonlocal limit
        (size,) = LENGTH.unpack(read(LENGTH.size))
        limit -= size + LENGTH.size
        if limit < 0:
            raise ValueError("the message is too large")
        return read(size)

    message, names = json.loads(part())
    return dict(message), {str(name): part() for name in names}
