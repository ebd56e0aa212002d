"""The ways in which work ends without Findings."""

import errno
import os


class Fault(Exception):
    """Our own machinery failed. It says nothing about TVM, and the job is retried."""


class Outage(Fault):
    """Something that every job needs is away. A job waits for it, however long that takes."""


class BadInput(Exception):
    """What a person asked for cannot be done. The message names the cause and the remedy."""


def is_outage(error: BaseException) -> bool:
    """A full disk is known by its text, since the programs that we run meet it too."""
    disk_full = isinstance(error, Fault | OSError) and os.strerror(errno.ENOSPC) in str(error)
    return disk_full or isinstance(error, Outage)
