"""A private Docker engine with storage of its own, for benchmarks and tests."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import docker


def docker_can_start() -> bool:
    return bool(shutil.which("dockerd")) and os.geteuid() == 0


@contextmanager
def docker_engine(*, networks: bool = False) -> Iterator[str]:
    """The address of its socket. In namespaces of its own, it cannot touch another engine.

    With `networks` it makes bridges and firewall rules in the caller's network namespace.
    """
    with tempfile.TemporaryDirectory(prefix="docker-", ignore_cleanup_errors=True) as folder:
        url, log = f"unix://{folder}/socket", Path(folder, "log")
        settings = {"hosts": [url], "data-root": f"{folder}/data", "iptables": networks}
        Path(folder, "daemon.json").write_text(json.dumps(settings))
        apart = [
            "unshare",
            "--pid",
            "--mount-proc",
            "--kill-child",
            *([] if networks else ["--net"]),
        ]
        script = f"mount -t tmpfs tmpfs /run && dockerd --config-file {folder}/daemon.json"
        with log.open("w") as file:
            daemon = subprocess.Popen([*apart, "sh", "-c", script], stdout=file, stderr=file)
        try:
            while not Path(folder, "socket").exists() and daemon.poll() is None:
                time.sleep(0.05)
            try:
                docker.APIClient(url, "auto").close()  # It answers once it is ready.
            except docker.errors.DockerException:
                raise RuntimeError(f"Docker did not start:\n{log.read_text()}") from None
            yield url
        finally:
            daemon.kill()
            daemon.wait()
