import socket
import subprocess

import pytest
from kombu.exceptions import OperationalError

from tests.fakes.tls import self_signed
from tests.harness.stack import free_port, wait_for
from workers.errors import Fault
from workers.queue.broker import open_broker
from workers.queue.tickets import Tickets


@pytest.fixture
def redis(tmp_path):
    """The port of a Redis that speaks TLS, and its certificate."""
    port, (certificate, key) = free_port(), self_signed(tmp_path, "localhost")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port)]
    command += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(listening, 30)
            yield port, certificate
        finally:
            server.kill()


def test_both_clients_check_the_certificate_and_its_name(redis):
    port, certificate = redis
    trusted = f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}"
    open_broker(trusted).connection().ensure_connection(max_retries=0).close()
    Tickets(trusted).check()
    for url in trusted.partition("?")[0], trusted.replace("localhost:", "127.0.0.1:"):
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            open_broker(url).connection().ensure_connection(max_retries=0)
        with pytest.raises(Fault, match="CERTIFICATE_VERIFY_FAILED"):
            Tickets(url).check()
