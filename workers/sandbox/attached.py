"""The standard streams of a process in a container, which the engine sends down one connection."""

import socket
import struct
import threading
from contextlib import suppress
from typing import Any, cast

from workers.sandbox.interface import START_SECONDS
from workers.sandbox.pipes import CHUNK, Pipes

FRAME = struct.Struct(">BxxxI")
STDERR = 2


class Attached(Pipes):
    def __init__(self, stream: Any) -> None:
        # The SDK hands over a read-only file around the connection; we also write to it.
        self._connection = cast(socket.socket, stream._sock).dup()
        stream._response.close()
        self._connection.settimeout(START_SECONDS)
        stdout, self._relayed = socket.socketpair()
        super().__init__(self._connection.dup(), stdout)
        threading.Thread(target=self._split_streams, name="sandbox", daemon=True).start()

    def _split_streams(self) -> None:
        with self._connection, self._relayed, suppress(OSError, EOFError):
            while True:
                stream, size = FRAME.unpack(self._read(FRAME.size))
                if stream == STDERR:
                    self._keep_errors(self._read(size))
                else:
                    self._relayed.sendall(self._read(size))

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            with suppress(TimeoutError):
                if not (more := self._connection.recv(min(size - len(data), CHUNK))):
                    raise EOFError
                data += more
        return data
