"""Every host here is the test's own loopback server, or a name that no connection is made to."""

import gzip
import itertools
import socket
import time
import tracemalloc

import pytest

from bot.downloads import Limits, Unavailable
from bot.downloads.fetch import Fetcher
from bot.downloads.limits import MEGABYTE

LINK = "https://files.example/net.onnx"


@pytest.fixture
def fetch(hosts, tmp_path):
    fetcher = Fetcher(tmp_path, Limits(size=MEGABYTE, pauses=()), hosts.url)
    return fetcher.fetch


@pytest.fixture
def resolver(hosts, monkeypatch):
    """Names resolve as the test says, and nothing but the fake can be connected to."""
    addresses = {"127.0.0.1": "127.0.0.1"}
    connect = socket.socket.connect

    def resolve(host, port, *_, **__):
        if host not in addresses:
            raise socket.gaierror
        family = socket.AF_INET6 if ":" in addresses[host] else socket.AF_INET
        return [(family, socket.SOCK_STREAM, 6, "", (addresses[host], port))]

    def connect_to_the_fake_only(self, address):
        if address != hosts.server_address:
            pytest.fail(f"it tried to connect to {address}")
        connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect_to_the_fake_only)
    return addresses


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "10.0.0.7", "192.168.7.7", "100.64.0.7", "::1", "::ffff:10.0.0.7"]
)
def test_an_address_that_is_not_public_is_refused_at_any_hop(
    hosts, fetch, resolver, tmp_path, address
):
    resolver["inside.example"] = address
    hosts.redirect(LINK, "http://inside.example/net.onnx")
    with pytest.raises(Unavailable, match="not public"):
        fetch(LINK)
    with pytest.raises(Unavailable, match="not public"):
        Fetcher(tmp_path, Limits()).fetch("https://inside.example/net.onnx")


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("ftp://files.example/net.onnx", "not on the web"),
        ("http://gone.example/net.onnx", "did not answer"),
        ("http://[oops/net.onnx", "did not answer"),
        (LINK, "redirects more than 8 times"),
    ],
)
def test_a_redirect_to_nowhere(hosts, fetch, resolver, location, cause):
    hosts.redirect(LINK, location)
    with pytest.raises(Unavailable, match=cause):
        fetch(LINK)


def test_a_lookup_that_fails_for_now_is_tried_again(hosts, tmp_path, monkeypatch):
    failures, resolve = [socket.gaierror(socket.EAI_AGAIN, "Try again")] * 3, socket.getaddrinfo

    def flaky(*arguments, **options):
        if failures:
            raise failures.pop()
        return resolve(*arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", flaky)
    hosts.serve(LINK, b"model")
    fetcher = Fetcher(tmp_path, Limits(pauses=(0,)), hosts.url)
    with pytest.raises(Unavailable, match="no fault of the link"):
        fetcher.fetch(LINK)
    assert fetcher.fetch(LINK)["net.onnx"].read_bytes() == b"model"


def test_a_redirects_body_is_not_read(hosts, fetch):
    chunks = iter([bytes(MEGABYTE)] * 200)
    hosts.redirect(LINK, "/real", chunks)
    hosts.serve("https://files.example/real", b"model")
    assert fetch(LINK)["net.onnx"].read_bytes() == b"model"
    assert next(chunks, None)


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (lambda: itertools.repeat(bytes(MEGABYTE), 200), {}),
        (lambda: gzip.compress(bytes(64 * MEGABYTE), 1), {"Content-Encoding": "gzip"}),
        (bytes, {"Content-Length": str(2 * MEGABYTE)}),
        (bytes, {"X-Linked-Size": str(2 * MEGABYTE)}),
    ],
    ids=["endless", "inflating", "stated", "stated early"],
)
def test_too_much_is_refused_in_little_memory(hosts, fetch, body, headers):
    hosts.serve(LINK, body(), headers=headers)
    tracemalloc.start()
    try:
        with pytest.raises(Unavailable, match="larger than the limit of 1 MB"):
            fetch(LINK)
        assert tracemalloc.get_traced_memory()[1] < 16 * MEGABYTE
    finally:
        tracemalloc.stop()


def test_a_body_that_is_cut_short(hosts, fetch):
    hosts.serve(LINK, b"mod", headers={"Content-Length": "5"})
    with pytest.raises(Unavailable, match="broke off"):
        fetch(LINK)


def test_a_trickle_ends_at_the_deadline(hosts, download):
    hosts.serve(LINK, (time.sleep(0.1) or b"x" for _ in range(600)))
    with pytest.raises(Unavailable, match="longer than 2 s"):
        download(LINK, seconds=2)
