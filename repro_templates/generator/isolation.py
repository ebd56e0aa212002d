"""Does work that may crash or hang in a fork, and goes on after the item that ended it."""

import faulthandler
import json
import os
import resource
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

Item = TypeVar("Item")
_MORE_MEMORY = 1 << 30


@dataclass(frozen=True)
class Died:
    signal: str
    """Empty if the item raised an error or ran out of time."""


def isolated(
    work: Callable[[Item], Any], items: Sequence[Item], seconds: int = 15
) -> Iterator[Any]:
    """For each item, what `work` returns within so much CPU time, or else a `Died`.

    What it returns must fit JSON.
    """
    done = 0
    while done < len(items):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            _work_through(work, items[done:], seconds, writing)
        os.close(writing)
        try:
            with os.fdopen(reading) as pipe:
                for line in pipe:
                    done += 1
                    yield json.loads(line)[0] if line.strip() else Died("")
        finally:
            os.kill(child, signal.SIGKILL)  # The caller may have stopped early.
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if done < len(items):
            done += 1
            crashed = status < 0 and -status not in (signal.SIGPROF, signal.SIGKILL)
            yield Died(signal.Signals(-status).name if crashed else "")


def _work_through(
    work: Callable[[Item], Any], items: Sequence[Item], seconds: int, pipe: int
) -> NoReturn:
    try:
        _become_quiet_and_small()
        with os.fdopen(pipe, "w", buffering=1) as answers:
            for item in items:
                signal.setitimer(signal.ITIMER_PROF, seconds)
                try:
                    answer = json.dumps([work(item)])
                except Exception:
                    answer = ""
                print(answer, file=answers)
    finally:
        os._exit(0)


def _become_quiet_and_small() -> None:
    faulthandler.disable()
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # TVM's handler takes seconds over a backtrace.
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    # A call that asks for a huge tensor must fail by itself, and not take the sandbox with it.
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
    if ceiling == resource.RLIM_INFINITY or size + _MORE_MEMORY < ceiling:
        resource.setrlimit(resource.RLIMIT_AS, (size + _MORE_MEMORY, ceiling))
