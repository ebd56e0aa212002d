"""A company's proxy and certificate authority, both on loopback."""

import contextlib
import ssl
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import ValidationError

from bot.downloads import Downloader, Limits, Unavailable, fetch
from bot.downloads.network import Network
from bot.settings import Settings
from tests.fakes.tls import self_signed
from workers.blobs import BlobStore


class Intercepting(BaseHTTPRequestHandler):
    """It answers inside the tunnel itself, under the company's certificate."""

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        tls = partial(self.server.tls.wrap_socket, server_side=True)
        with contextlib.suppress(ssl.SSLError), tls(self.connection) as inside:
            inside.recv(65536)
            inside.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nmodel")


@pytest.fixture
def proxy(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Intercepting) as server:
        server.tunnels, server.tls = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.authority, key = self_signed(tmp_path, "localhost")
        server.tls.load_cert_chain(server.authority, key)
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.link = f"https://localhost:{server.server_port}/net.onnx"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_the_proxy_is_sent_to_the_address_that_was_checked(proxy, tmp_path, monkeypatch, scheme):
    loopback_is_public = partial(fetch.IPFilterAdapter, allow_loopback=True)
    monkeypatch.setattr(fetch, "IPFilterAdapter", loopback_is_public)
    link = proxy.link.replace("https", scheme)
    with pytest.raises(Unavailable, match="certificate"):
        fetch.Fetcher(tmp_path, Limits(), network=Network(proxy.url)).fetch(link)
    trusting = fetch.Fetcher(tmp_path, Limits(), network=Network(proxy.url, str(proxy.authority)))
    assert trusting.fetch(link)["net.onnx"].read_bytes() == b"model"
    assert proxy.tunnels[-1].rpartition(":")[0] in ("127.0.0.1", "[::1]")


def test_a_proxy_opens_no_way_to_a_private_address(proxy, settings, monkeypatch):
    monkeypatch.setenv("TVM_REPRO_DOWNLOAD_PROXY", proxy.url)
    monkeypatch.setenv("TVM_REPRO_DOWNLOAD_CA_BUNDLE", str(proxy.authority))
    with pytest.raises(Unavailable, match="not public"):
        Downloader(BlobStore(settings)).download(proxy.link)
    assert proxy.tunnels == []


@pytest.mark.parametrize(
    "wrong", [{"download_proxy": "host:3128"}, {"download_ca_bundle": __file__}]
)
def test_a_wrong_setting_is_refused_at_the_start(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        Settings(**wrong)
