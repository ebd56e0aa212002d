"""Names the C++ files on the stack of an error, a crash or a hang, in a wheel with no symbols.

Each of TVM's checks loads the name of its own file. So a function that loads one is in that file,
and so, as a rule, is a function that lies between two that load the same. Only x86-64 is read.
Where a build has symbols, they are asked first.
"""

import ctypes
import re
import signal
import struct
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from repro_templates.patching import when_imported
from repro_templates.probes import frames, symbols
from repro_templates.probes.recorder import Recorder

DEPTH = 256
REACH = 48 << 10
"""Bytes of code to read on either side of an address."""
_FATAL = (signal.SIGSEGV, signal.SIGFPE, signal.SIGABRT, signal.SIGBUS, signal.SIGILL)
_LOAD_ADDRESS = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](....)", re.DOTALL)
_SOURCE = re.compile(rb"[\w./-]*?/(src/[\w/]+\.cc)\0")
_LIBRARY = re.compile(r"(?m)^(\w+)-(\w+) r(.)(.)p .*/libtvm(?:_compiler|_runtime)?\.so$")
_LARGEST_TABLE = 16 << 20

_libc = ctypes.CDLL(None)
_enclosing = ctypes.CDLL("libgcc_s.so.1")._Unwind_FindEnclosingFunction
_enclosing.argtypes, _enclosing.restype = [ctypes.c_void_p], ctypes.c_void_p
_callbacks: list[Any] = []
"""Native code holds only their addresses."""


@cache
def _mapped(executable: bool) -> list[range]:
    found = _LIBRARY.findall(Path("/proc/self/maps").read_text())
    return [range(int(a, 16), int(b, 16)) for a, b, _, x in found if x == "x" or not executable]


def _backtrace() -> list[int]:
    addresses = (ctypes.c_void_p * DEPTH)()
    return [address or 0 for address in addresses[: _libc.backtrace(addresses, DEPTH)]]


@cache
def _source_at(address: int) -> str | None:
    region = next((region for region in _mapped(False) if address in region), None)
    found = region and _SOURCE.match(ctypes.string_at(address, min(200, region.stop - address)))
    return found[1].decode() if found else None


@cache
def _file_of(function: int) -> tuple[str, bool] | None:
    """With whether the function names it itself."""
    if not (code := next((region for region in _mapped(True) if function in region), None)):
        return None
    if file := symbols.file_of(function):
        return file, False
    start, stop = max(code.start, function - REACH), min(code.stop, function + REACH)
    before = None
    for load in _LOAD_ADDRESS.finditer(ctypes.string_at(start, stop - start)):
        at = start + load.end()
        if file := _source_at(at + struct.unpack("<i", load[1])[0]):
            if at < function:
                before = file
            elif (is_own := _enclosing(at) == function) or file == before:
                return file, is_own
            else:
                break
    return None


def _files(addresses: list[int]) -> list[str]:
    """Innermost first. A shared template lies in whichever file used it first, so one function
    that is placed only by its neighbours proves nothing."""
    functions = [_enclosing(address) or 0 for address in addresses]
    placed = {function: found for function in functions if (found := _file_of(function))}
    weight = Counter[str]()
    for file, is_own in placed.values():
        weight[file] += 1 + is_own
    return [placed[f][0] for f in functions if f in placed and weight[placed[f][0]] > 1]


def _names(addresses: list[int]) -> list[dict[str, Any]]:
    """TVM's functions that have a symbol, innermost last."""
    named = (symbols.name_of(_enclosing(address) or 0) for address in addresses[::-1])
    return frames.as_json(
        [frames.StackFrame("", name, 0) for name in named if "std::_F" not in name]
    )


def _watch_signals(recorder: Recorder) -> None:
    earlier = {number: ctypes.create_string_buffer(256) for number in _FATAL}

    @ctypes.CFUNCTYPE(None, ctypes.c_int)  # type: ignore[untyped-decorator]
    def handle(number: int) -> None:
        """The signal comes again as this returns, to the handler that was there before."""
        _libc.sigaction(number, earlier[signal.Signals(number)], None)
        getattr(_libc, "raise")(number)
        stack = _backtrace()
        recorder.report("native last", {"files": _files(stack), "named": _names(stack)})

    _callbacks.append(handle)
    for number, action in earlier.items():
        _libc.sigaction(number, None, action)
        _libc.signal(number, handle)


def _watch_errors(recorder: Recorder) -> None:
    """Every error of TVM's asks for a backtrace as it is made. The library's table of imported
    functions is pointed at ours, which takes one of its own and passes the call on."""
    if not (original := getattr(_libc, "TVMFFIBacktrace", None)):
        return
    kind = ctypes.CFUNCTYPE(
        ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int, ctypes.c_char_p, ctypes.c_int
    )
    address = ctypes.cast(original, ctypes.c_void_p).value or 0
    newest: list[int] = []

    def backtrace(*args: Any) -> Any:
        newest[:] = _backtrace()
        return kind(address)(*args)

    _callbacks.append(ours := kind(backtrace))
    for region in set(_mapped(False)) - set(_mapped(True)):
        table = ctypes.string_at(region.start, len(region)) if len(region) < _LARGEST_TABLE else b""
        if (at := table.find(struct.pack("<Q", address))) >= 0:
            _libc.mprotect(ctypes.c_void_p(region.start), ctypes.c_size_t(len(region)), 3)
            slot = ctypes.c_void_p.from_address(region.start + at)
            slot.value = ctypes.cast(ours, ctypes.c_void_p).value

    def report(line: int) -> None:
        recorder.report(f"native {line}", {"files": _files(newest)})
        newest.clear()

    recorder.on_error.append(report)


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    _backtrace()  # its first call loads a library, which a signal's handler must not do
    watch = _watch_signals if options.get("signals") else _watch_errors
    when_imported("tvm", lambda _: watch(recorder))
