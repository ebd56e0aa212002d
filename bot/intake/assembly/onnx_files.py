"""Two facts that an ONNX file's bytes show.

No protobuf library reads it here: that would load a stranger's whole model, of up to 2 GB, into
the process that holds the GitHub credential. ONNX's own parser runs only in the sandbox.
"""

import mmap
import re
from pathlib import Path
from typing import BinaryIO

from bot.downloads.archives import safe_name

_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")
_VARINT, _LENGTH_DELIMITED = 0, 2
_MAX_FIELDS = 100_000


def is_whole(path: Path) -> bool:
    """Whether its outermost protobuf fields end exactly where the file does."""
    size = path.stat().st_size
    with path.open("rb") as file:
        for _ in range(_MAX_FIELDS):
            tag, value = _varint(file), _varint(file)
            if not tag or value is None or tag & 7 not in (_VARINT, _LENGTH_DELIMITED):
                return False
            end = file.tell() + (value if tag & 7 == _LENGTH_DELIMITED else 0)
            if end >= size:
                return end == size
            file.seek(end)
    return True


def external_data(path: Path) -> list[str]:
    """The files beside a model that hold its tensors."""
    if not path.stat().st_size:
        return []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = {content[m.end() : m.end() + m[1][0]] for m in _LOCATION.finditer(content)}
    return sorted(filter(None, (safe_name(name.decode(errors="replace")) for name in found)))


def _varint(file: BinaryIO) -> int | None:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    return None
