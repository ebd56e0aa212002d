"""A private Podman engine with storage of its own, for benchmarks and tests."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Podman's default limits can be above what the machine lets it set.
CONFIGURATION = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
exit_command_delay = 1
"""


def podman_is_installed() -> bool:
    return bool(shutil.which("podman") and shutil.which("runc"))


@contextmanager
def podman_engine() -> Iterator[str]:
    """The address of its socket."""
    folder = Path(tempfile.mkdtemp(prefix="podman-"))
    (folder / "containers.conf").write_text(CONFIGURATION)
    env = {**os.environ, "CONTAINERS_CONF": str(folder / "containers.conf")}
    podman = ["podman", "--storage-driver=vfs"]
    podman += [f"--{place}={folder / place}" for place in ("root", "runroot", "tmpdir")]
    socket = folder / "socket"
    serve = [*podman, "system", "service", "--time=0", f"unix://{socket}"]
    service = subprocess.Popen(serve, env=env, cwd=folder, process_group=0)
    try:
        while not socket.exists() and service.poll() is None:
            time.sleep(0.05)
        yield f"unix://{socket}"
    finally:
        subprocess.run([*podman, "rm", "-af", "--time=0"], env=env, capture_output=True)
        with suppress(ProcessLookupError):
            os.killpg(service.pid, signal.SIGKILL)  # Rootless, the service is a child of this one.
        service.wait()
        for pause in folder.rglob("pause.pid"):  # Rootless Podman leaves this process behind.
            os.kill(int(pause.read_text()), signal.SIGKILL)
        shutil.rmtree(folder, ignore_errors=True)
