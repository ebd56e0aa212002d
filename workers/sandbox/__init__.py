"""Where reporters' code runs: no network, nothing of ours, and limits."""

from workers.sandbox.bubblewrap import Bubblewrap
from workers.sandbox.interface import Sandbox
from workers.settings import WorkerSettings


def open_sandbox(settings: WorkerSettings) -> Sandbox:
    return Bubblewrap(settings)
