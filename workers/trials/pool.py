"""The warm servers of one build."""

import threading
import time
from collections.abc import Callable

from workers.trials.server import Server

PATIENCE = 0.5
"""Seconds to wait for a busy server. Most trials take less, and starting a server takes more."""
PATIENCE_WHEN_CROWDED = 3.0
"""The same once every core has its server. A further one helps only if those are held for long."""


class ServerPool:
    """Thread-safe. It starts another server only where waiting for one has proved to be slow."""

    def __init__(self, start: Callable[[], Server], cores: int) -> None:
        self._start, self._cores = start, cores
        self._changed = threading.Condition()
        # A server that failed to start is kept as its error, for whoever wants it.
        self._idle: list[Server | Exception] = []
        self._starting = self._busy = self._waiting = 0
        self._waited = 0.0

    def take(self) -> Server:
        """The caller must `give_back`, even a server that has died."""
        with self._changed:
            self._await_busy_server()
            self._waiting += 1
            while not self._idle:
                self._begin(self._waiting - self._starting)
                self._changed.wait()
            self._waiting -= 1
            if isinstance(server := self._idle.pop(), Exception):
                raise server
            self._busy += 1
            return server

    def give_back(self, server: Server) -> None:
        with self._changed:
            self._busy -= 1
            self._idle += [server] if server.alive else []
            self._changed.notify_all()

    def prepare(self, servers: int) -> None:
        """Start servers in the background, so that there are this many."""
        with self._changed:
            self._begin(servers - len(self._idle) - self._starting - self._busy)

    def drain(self) -> list[Server]:
        """Takes out the idle servers for good."""
        with self._changed:
            idle, self._idle = self._idle, []
        return [server for server in idle if not isinstance(server, Exception)]

    def _await_busy_server(self) -> None:
        def is_over() -> bool:
            return bool(self._idle) or not self._busy

        if self._busy >= self._cores:
            self._changed.wait_for(is_over, PATIENCE_WHEN_CROWDED)
            return
        start = time.monotonic()
        self._changed.wait_for(is_over, PATIENCE - self._waited)
        self._waited += time.monotonic() - start  # Short waits add up while a core stands idle.

    def _begin(self, servers: int) -> None:
        for _ in range(servers):
            self._starting, self._waited = self._starting + 1, 0
            threading.Thread(target=self._start_one, daemon=True).start()

    def _start_one(self) -> None:
        try:
            started: Server | Exception = self._start()
        except Exception as error:
            started = error
        with self._changed:
            self._starting -= 1
            self._idle.append(started)
            self._changed.notify_all()
