"""Where reporters' code runs: no network, nothing of ours, and limits."""

from workers.errors import Fault
from workers.sandbox.bubblewrap import Bubblewrap
from workers.sandbox.interface import START_SECONDS, Launch, Sandbox
from workers.settings import WorkerSettings


def open_sandbox(settings: WorkerSettings) -> Sandbox:
    if settings.sandbox == "container":
        from workers.sandbox.container import Containers  # The Docker SDK is slow to import.

        return Containers(settings)
    return Bubblewrap(settings)


def probe_sandbox(settings: WorkerSettings) -> None:
    """Raises Fault, with the remedy, unless a sandbox starts and answers."""
    confined = open_sandbox(settings).start(Launch(["cat"], mounts={}))
    try:
        confined.send(b"?")
        if confined.receive(START_SECONDS) != b"?":
            raise Fault(f"A sandbox started, but ended early: {confined.errors().strip()}")
    except OSError as error:
        raise Fault(f"A sandbox started, but did not answer: {error}") from error
    finally:
        confined.close()
