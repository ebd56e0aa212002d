"""HTTP on loopback, around one function from request to answer."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.fakes.github.routes import Request


def bind(respond):
    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            address = urlsplit(self.path)
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(
                self.command,
                address.path,
                dict(parse_qsl(address.query)),
                self.headers.get("Authorization", ""),
                self.headers.get("X-GitHub-Api-Version"),
                json.loads(content) if content else None,
            )
            answer = respond(request)
            is_file = isinstance(answer.body, bytes)
            body = answer.body if is_file else json.dumps(answer.body).encode()
            headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
            with suppress(ConnectionError):  # Tests kill the client.
                self.send_response(answer.status)
                for name, value in (headers | answer.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PATCH = do_DELETE = handle_any

        def log_message(self, *arguments):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)
