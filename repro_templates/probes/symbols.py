"""What a library's symbols say of a function. Official wheels keep few, and other builds all."""

import ctypes
import mmap
import re
import struct
from bisect import bisect_left
from functools import cache
from pathlib import Path

_SYMBOL_TABLE, _FUNCTION, _FILE = 2, 2, 4
_libc = ctypes.CDLL(None)
_demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
_demangle.restype = ctypes.c_char_p


class _Info(ctypes.Structure):
    _fields_ = (
        ("library", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("start", ctypes.c_void_p),
    )


@cache
def _look_up(function: int) -> _Info:
    _libc.dladdr(ctypes.c_void_p(function), ctypes.byref(info := _Info()))
    return info


def name_of(function: int) -> str:
    """Demangled. Empty if the function is not exported."""
    if not function or (info := _look_up(function)).start != function:
        return ""
    return str((_demangle(info.name, None, None, None) or info.name).decode())


def file_of(function: int) -> str | None:
    """Only local symbols are listed by file, so those on either side must agree."""
    info = _look_up(function)
    known = _local_functions(info.library)
    after = bisect_left(known, (function - info.base + 1,))
    files = [file for _, file in known[max(0, after - 1) : after + 1]]
    return _path_of(info.library, files[0]) if len(files) == 2 and files[0] == files[1] else None


@cache
def _contents(library: bytes) -> mmap.mmap:
    with Path(library.decode()).open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@cache
def _path_of(library: bytes, file: bytes) -> str | None:
    """A symbol has only the file's own name. TVM's checks have its whole path."""
    data, paths, at = _contents(library), set(), 0
    while (at := data.find(b"/" + file + b"\0", at + 1)) > 0:
        paths.update(re.findall(rb"/(src/[\w/]+)$", data[at - 100 : at]))
    return b"/".join([*paths, file]).decode() if len(paths) == 1 else None


@cache
def _local_functions(library: bytes) -> list[tuple[int, bytes]]:
    """Addresses and files, in order. ELF is read by hand: a sandbox has only TVM's packages."""
    data, file, found = _contents(library), b"", []
    (start,), (count,) = struct.unpack_from("<Q", data, 0x28), struct.unpack_from("<H", data, 0x3C)
    sections = [struct.unpack_from("<4xI16xQ8xII", data, start + 64 * n) for n in range(count)]
    for kind, offset, strings, local_count in sections:
        table = data[offset : offset + 24 * local_count] if kind == _SYMBOL_TABLE else b""
        for name, info, address in struct.iter_unpack("<IB3xQ8x", table):
            if info & 0xF == _FILE:
                at = sections[strings][1] + name
                file = data[at : data.find(b"\0", at)]
            elif info & 0xF == _FUNCTION and file:
                found.append((address, file))
    return sorted(found)
