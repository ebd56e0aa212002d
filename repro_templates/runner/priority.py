"""Makes a process's niceness count against other sessions too."""

import os
import time
from pathlib import Path

_TRIES = 20


def pass_niceness_to_session() -> None:
    """Linux shares the cores evenly between sessions, and applies `nice` only inside each."""
    for _ in range(_TRIES if os.nice(0) > 0 else 0):
        try:
            Path("/proc/self/autogroup").write_text(str(os.nice(0)))
        except BlockingIOError:  # a machine takes ten such writes a second from normal users
            time.sleep(0.05)
            continue
        except OSError:  # this kernel does not group by session
            pass
        return
