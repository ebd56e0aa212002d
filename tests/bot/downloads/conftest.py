import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bot.downloads import Downloader, Limits
from workers.blobs import BlobStore


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = f"https:/{self.path}"
        self.server.asked.append((url, self.headers))
        page = self.server.pages.get(url, (404, {}, b"Not Found"))
        status, headers, body = self.server.hiccups.pop(0) if self.server.hiccups else page
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


class Hosts(ThreadingHTTPServer):
    """Every download host, on loopback: `/HOST/PATH` stands for `https://HOST/PATH`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.asked = {}, []
        self.hiccups = []
        """Answers to give first, whatever is asked."""

    def serve(self, url, body=b"", status=200, headers=None):
        self.pages[url] = (status, headers or {}, body)

    def redirect(self, url, location, body=b""):
        self.serve(url, body, 302, {"Location": location})


@pytest.fixture
def hosts():
    with Hosts() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(hosts, settings):
    """The files that a link gives, as their content by name."""
    blobs = BlobStore(settings)

    def download(url, **limits):
        downloader = Downloader(blobs, limits=Limits(pauses=(0, 0), **limits), stand_in=hosts.url)
        assert downloader.wants(url)
        return {file.name: blobs.path(file.blob).read_bytes() for file in downloader.download(url)}

    return download
