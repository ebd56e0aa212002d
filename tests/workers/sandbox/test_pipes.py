import socket
import time
from concurrent.futures import ThreadPoolExecutor

from workers.sandbox.pipes import Pipes


def test_a_reader_does_not_wait_on_the_socket_that_inherits_its_descriptor():
    """Hanging up races with the reader, so it is tried many times."""
    with ThreadPoolExecutor(1) as thread:
        for _ in range(500):
            ours, theirs = socket.socketpair()
            pipes = Pipes(ours.dup(), ours)
            reading = thread.submit(pipes.receive, 5)
            time.sleep(0)
            pipes.hang_up()
            heir, stranger = socket.socketpair()
            with theirs, heir, stranger:
                assert reading.result() == b""
