"""The system calls that bubblewrap's sandboxes are refused, compiled by libseccomp.

A new user namespace could mount a disk with no cap, and memory files and System V objects hold
memory that no process owns. The rest is kernel surface that no TVM script needs.

The library is called through ctypes: its own Python binding is not on PyPI, and the one that is
has had no release since 2021.
"""

import ctypes
import errno
import os
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from workers.errors import Fault

ABSENT = (
    *("unshare", "setns"),
    "clone3",  # Its flags cannot be inspected; libc falls back on clone.
    *("memfd_create", "memfd_secret", "shmget", "semget", "msgget"),
    *("add_key", "request_key", "keyctl"),
    *("bpf", "perf_event_open", "userfaultfd", "io_uring_setup"),
)
NEEDED_BY_CUDA = ("memfd_create",)
CLONE_NEWUSER = 0x10000000
FORBIDDEN_ARGUMENTS = {
    "clone": (CLONE_NEWUSER, CLONE_NEWUSER),
    # A virtual machine's socket to its host belongs to no network namespace.
    "socket": (0xFFFFFFFF, socket.AF_VSOCK),
}
"""A mask for the first argument, and the value under it that is refused."""

# From seccomp.h.
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000
ON_OTHER_ARCHITECTURE, MASKED_EQUAL = 2, 7


class _Comparison(ctypes.Structure):
    _fields_ = [
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    ]


@contextmanager
def syscall_filter(allowed: Collection[str] = ()) -> Iterator[int]:
    """A file descriptor from which the program can be read."""
    with open(os.memfd_create("seccomp"), "rb") as program:  # noqa: PTH123 (a descriptor)
        _export([call for call in ABSENT if call not in allowed], program.fileno())
        program.seek(0)
        yield program.fileno()


def _export(absent: list[str], descriptor: int) -> None:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(ALLOW))

    def call(function: str, *arguments: object) -> None:
        if failure := getattr(library, function)(rules, *arguments):
            raise Fault(f"libseccomp's {function} failed: {os.strerror(-failure)}")

    def refuse(name: str, error: int, *tests: _Comparison) -> None:
        number = library.seccomp_syscall_resolve_name(name.encode())
        array = (_Comparison * len(tests))(*tests)
        call("seccomp_rule_add_array", FAIL_WITH | error, number, len(tests), array)

    try:
        call("seccomp_attr_set", ON_OTHER_ARCHITECTURE, FAIL_WITH | errno.ENOSYS)
        for name in absent:
            refuse(name, errno.ENOSYS)
        for name, (mask, value) in FORBIDDEN_ARGUMENTS.items():
            refuse(name, errno.EPERM, _Comparison(0, MASKED_EQUAL, mask, value))
        call("seccomp_export_bpf", descriptor)
    finally:
        library.seccomp_release(rules)
