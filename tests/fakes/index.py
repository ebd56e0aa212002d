"""A package index on loopback, with wheels of a few bytes, for the real uv to install from."""

import hashlib
import json
import threading
import zipfile
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def make_wheel(folder, name, version, *, requires=(), files=None, tag="py3-none-any"):
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    contents = {
        **(files or {f"{module}/__init__.py": f"__version__ = {version!r}"}),
        f"{info}/METADATA": "\n".join(metadata),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in contents)
    folder.mkdir(exist_ok=True)
    path = folder / f"{module}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in contents.items():
            wheel.writestr(member, text)
    return path


class Index(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}/simple/"
        self.projects = defaultdict(list)
        self.requests = []
        self.down = False
        self.before_download = lambda path: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def add(self, name, version, day="2026-01-01", *, yanked=False, **wheel):
        self.list(name, make_wheel(self.folder, name, version, **wheel), day, yanked=yanked)

    def add_tvm(self, version, day, **options):
        files = {"tvm/__init__.py": "", "tvm/_version.py": "commit_id = 'gabc1234'"}
        self.add("apache-tvm", version, day, requires=["apache-tvm-ffi"], files=files, **options)

    def list(self, name, file, day="2026-01-01", *, yanked=False):
        self.projects[name].append(
            {
                "filename": file.name,
                "url": f"/{file.name}",
                "hashes": {"sha256": hashlib.sha256(file.read_bytes()).hexdigest()},
                "upload-time": f"{day}T00:00:00Z",
                "yanked": yanked,
            }
        )


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.down:
            return self.send_error(503)
        if not self.path.startswith("/simple/"):
            self.server.before_download(self.path)
            return super().do_GET()
        name = self.path.split("/")[2]
        page = {"meta": {"api-version": "1.0"}, "name": name, "files": self.server.projects[name]}
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.end_headers()
        return self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_):
        pass
