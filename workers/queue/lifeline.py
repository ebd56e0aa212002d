"""No process of ours outlives the one that started it, even after a SIGKILL."""

import ctypes
import os
import signal

_SET_PARENT_DEATH_SIGNAL = 1


def follow_parent(parent: int, last_signal: signal.Signals) -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(last_signal))
    if os.getppid() != parent:
        os._exit(1)
