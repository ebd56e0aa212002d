"""Keep a few processes running: restart one that dies, and stop them all on a signal."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from workers.errors import BadInput
from workers.queue.lanes import WORKER_LANES
from workers.queue.lifeline import follow_parent
from workers.settings import PREFIX, WorkerSettings

log = logging.getLogger(__name__)

STOP_SECONDS = 10
RESTART_SECONDS = 1
_STOP = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_CREDENTIALS = ("GITHUB_", "GH_", "PG", "POSTGRES_", "DATABASE_URL")
_SECRETS = {
    *("GITHUB_TOKEN", "GH_TOKEN", f"{PREFIX}GITHUB_TOKEN", f"{PREFIX}GITHUB_APP_KEY"),
    *(f"{PREFIX}WEBHOOK_SECRET", f"{PREFIX}PAGES_TOKEN", f"{PREFIX}DATABASE_URL"),
}


@dataclass
class Child:
    name: str
    command: Sequence[str]
    env: Mapping[str, str]
    stdin: bytes = b""
    descriptors: Sequence[int] = ()
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        parent = os.getpid()

        def prepare() -> None:
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            follow_parent(parent, signal.SIGKILL)

        self.process = subprocess.Popen(
            self.command,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # Celery's and Redis's greetings; logs go to stderr.
            pass_fds=self.descriptors,
            start_new_session=True,
            preexec_fn=prepare,
        )
        assert self.process.stdin
        with self.process.stdin as stdin:
            stdin.write(self.stdin)


def module(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", name, *arguments]


def worker_children(lanes: Iterable[str], env: Mapping[str, str]) -> list[Child]:
    """One for each name. Of our settings they inherit only a worker's own."""
    own = [PREFIX + name.upper() for name in WorkerSettings.model_fields]
    allowed = {*own, *(f"{name}_FILE" for name in own)}
    kept = {
        name: value
        for name, value in env.items()
        if name.upper() in allowed or not name.upper().startswith((PREFIX, *_CREDENTIALS))
    }
    children = []
    for lane in lanes:
        if lane not in WORKER_LANES:
            raise BadInput(f"{lane!r} is not a queue. They are: {', '.join(WORKER_LANES)}.")
        children.append(Child(f"{lane} worker", module("workers.queue", lane), kept))
    return children


def refuse_secrets(env: Mapping[str, str]) -> None:
    """A script that broke out of its sandbox could read all that its worker can."""
    given = (name for name, value in env.items() if value)
    if seen := sorted(name for name in given if name.upper().removesuffix("_FILE") in _SECRETS):
        raise BadInput(
            f"A worker runs reporters' code, so it must not see {', '.join(seen)}. Start it with "
            "only a worker's settings, or use `tvm-repro serve`, which keeps them apart."
        )


def supervise(*groups: Sequence[Child]) -> None:
    """Groups start in order, and stop in reverse."""
    children = [child for group in groups for child in group]
    signal.pthread_sigmask(signal.SIG_BLOCK, {*_STOP, signal.SIGCHLD})
    try:
        for child in children:
            child.start()
        while signal.sigwait({*_STOP, signal.SIGCHLD}) == signal.SIGCHLD:
            if signal.sigtimedwait(_STOP, RESTART_SECONDS):
                break
            for child in children:
                if child.process and (status := child.process.poll()) is not None:
                    log.warning("The %s ended with status %s. Restarting it.", child.name, status)
                    child.start()
    finally:
        for group in reversed(groups):
            _stop([child.process for child in group if child.process])
    log.info("Stopped.")


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
