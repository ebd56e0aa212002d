"""Makes a process's niceness count against other sessions too."""

import os
import time
from pathlib import Path

_TRIES = 20


def pass_niceness_to_session() -> None:
    """Linux shares the cores evenly between sessions, and applies `nice` only inside each."""
    if (niceness := os.nice(0)) <= 0:
        return
    for _ in range(_TRIES):
        try:
            Path("/proc/self/autogroup").write_text(str(niceness))
        except BlockingIOError:  # a machine takes ten such writes a second from normal users
            time.sleep(0.05)
            continue
        except OSError:  # this kernel does not group by session
            pass
        return
