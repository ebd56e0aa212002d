"""What every task does: claim the ticket, run the stage, beat, and leave the result."""

import logging
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress

from redis import RedisError

from workers.queue.messages import Assignment, Ticket
from workers.queue.supervisor import module
from workers.queue.tickets import Tickets

log = logging.getLogger(__name__)


class StageProcess:
    def __init__(self, assignment: Assignment) -> None:
        self.ticket = Ticket(state="running")
        self._process = subprocess.Popen(
            module("workers.queue.stage", str(os.getpid())),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._talk = threading.Thread(target=self._converse, args=[assignment], daemon=True)
        self._talk.start()

    def wait(self, seconds: float) -> Ticket:
        self._talk.join(seconds)
        if not self._talk.is_alive() and not self.ticket.ended:
            self.kill()
            note = f"The stage's process died with status {self._process.returncode}."
            self.ticket = Ticket(state="failed", note=note)
        return self.ticket

    def kill(self) -> None:
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _converse(self, assignment: Assignment) -> None:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, ValueError), self._process.stdout as lines:
            with self._process.stdin as request:
                request.write(assignment.model_dump_json().encode())
            while not self.ticket.ended:
                self.ticket = Ticket.model_validate_json(lines.readline())


def carry_out(assignment: Assignment, tickets: Tickets, stopping: threading.Event) -> None:
    if not tickets.claim(assignment):
        return
    beat = min(1.0, assignment.lease_seconds / 4)
    last_heard = time.monotonic()
    stage = StageProcess(assignment)
    try:
        while time.monotonic() - last_heard < assignment.lease_seconds:
            ticket = stage.wait(beat)
            if stopping.is_set() and not ticket.ended:
                ticket = Ticket(state="returned", note="Its worker was stopped.")
            try:
                if not tickets.update(assignment, ticket) or ticket.ended:
                    return
                last_heard = time.monotonic()
            except RedisError as error:
                log.warning("Redis did not take a heartbeat: %s", error)
                if stopping.wait(beat):
                    return
    finally:
        stage.kill()
