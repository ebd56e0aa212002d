"""Our ends of a sandbox's standard streams, the same for every back end."""

import contextlib
import socket
import threading

CHUNK = 1 << 18
ERRORS_KEPT = 1 << 14
STALLED_SECONDS = 60


class Pipes:
    """Sockets rather than pipes: they take timeouts, and another thread can shut them down."""

    def __init__(self, stdin: socket.socket, stdout: socket.socket) -> None:
        self._stdin = stdin
        self._stdout = stdout
        self._errors = b""
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    def send(self, data: bytes) -> None:
        with self._sending:
            self._stdin.settimeout(STALLED_SECONDS)
            self._stdin.sendall(data)

    def receive(self, seconds: float) -> bytes:
        try:
            with self._receiving:
                self._stdout.settimeout(max(seconds, 0.001))
                return self._stdout.recv(CHUNK)
        except TimeoutError:
            raise
        except OSError:
            return b""

    def errors(self) -> str:
        return self._errors.decode(errors="replace")

    def _keep_errors(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-ERRORS_KEPT:]

    def hang_up(self) -> None:
        for end, in_use in ((self._stdin, self._sending), (self._stdout, self._receiving)):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            # Closed under a thread that is waking, its number could already be another socket's.
            with in_use:
                end.close()
