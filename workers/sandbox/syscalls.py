"""The system calls that bubblewrap's sandboxes are refused, as a seccomp program.

A new user namespace could mount a disk with no cap, and memory files and System V objects hold
memory that no process owns. The rest is kernel surface that no TVM script needs.
"""

import errno
import os
import platform
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from workers.errors import Fault

MACHINES = ("x86_64", "aarch64")
"""Each pair of numbers below is in this order."""
ARCHITECTURE = (0xC000003E, 0xC00000B7)
CLONE = (56, 220)
SOCKET = (41, 198)
ABSENT = {
    "unshare": (272, 97),
    "setns": (308, 268),
    "clone3": (435, 435),  # Its flags cannot be inspected; libc falls back on clone.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
}
CLONE_NEWUSER = 0x10000000
X32_CALL = 0x40000000

LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
NUMBER_AT, ARCHITECTURE_AT, FIRST_ARGUMENT_AT = 0, 4, 16
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000


@contextmanager
def syscall_filter() -> Iterator[int]:
    """A file descriptor from which the program can be read."""
    if platform.machine() not in MACHINES:
        raise Fault(f"only {' and '.join(MACHINES)} are supported")
    reader, writer = os.pipe()
    try:
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(_program(MACHINES.index(platform.machine())))
        yield reader
    finally:
        os.close(reader)


def _program(machine: int) -> bytes:
    absent = _step(RETURN, FAIL_WITH | errno.ENOSYS)
    steps = [
        *(_step(LOAD, ARCHITECTURE_AT), _step(IF_EQUAL, ARCHITECTURE[machine], then=1), absent),
        *(_step(LOAD, NUMBER_AT), _step(IF_ANY_BIT, X32_CALL, otherwise=1), absent),
    ]
    for numbers in ABSENT.values():
        steps += [_step(IF_EQUAL, numbers[machine], otherwise=1), absent]
    # A virtual machine's socket to its host belongs to no network namespace.
    for call, test, value in (
        (CLONE, IF_ANY_BIT, CLONE_NEWUSER),
        (SOCKET, IF_EQUAL, socket.AF_VSOCK),
    ):
        steps += [
            _step(IF_EQUAL, call[machine], otherwise=4),
            _step(LOAD, FIRST_ARGUMENT_AT),
            _step(test, value, otherwise=1),
            _step(RETURN, FAIL_WITH | errno.EPERM),
            _step(RETURN, ALLOW),
        ]
    return b"".join([*steps, _step(RETURN, ALLOW)])


def _step(operation: int, value: int, *, then: int = 0, otherwise: int = 0) -> bytes:
    """One instruction. `then` and `otherwise` say how many of the next ones a test skips."""
    return struct.pack("HBBI", operation, then, otherwise, value)
