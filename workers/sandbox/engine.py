"""A Docker or Podman engine: the connection, the image, and the reaping of what was left behind."""

import fcntl
import io
import os
import shutil
import tarfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import docker
from docker.errors import DockerException, NotFound

from workers.errors import Fault
from workers.sandbox.interface import START_SECONDS
from workers.settings import WorkerSettings

CACHE_LABEL = "tvm-repro.cache"
LEASE_LABEL = "tvm-repro.lease"
EMPTY_IMAGE = "localhost/tvm-repro-empty:1"


class Lease:
    """A folder in the cache, locked for as long as the process that owns a container lives."""

    def __init__(self, leases: Path) -> None:
        self.folder = leases / uuid.uuid4().hex
        self.folder.mkdir(parents=True)
        self._lock = os.open(self.folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def end(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


class Engine:
    def __init__(self, settings: WorkerSettings) -> None:
        if not (settings.container_url or "").startswith("unix://"):
            raise Fault(
                "TVM_REPRO_SANDBOX=container needs TVM_REPRO_CONTAINER_URL: the socket of a Docker "
                "or Podman engine that holds none of your secrets, as unix:///path/to/socket."
            )
        self._settings = settings
        self.leases = settings.cache.resolve() / "sandboxes"
        self._cache = str(settings.container_cache or settings.cache.resolve())
        with self.asking():
            self.api = docker.APIClient(settings.container_url, "auto", timeout=START_SECONDS)

    @contextmanager
    def asking(self) -> Iterator[None]:
        try:
            yield
        except (DockerException, OSError) as error:
            raise Fault(
                "Reporters' code runs only in a sandbox, and the container engine at "
                f"{self._settings.container_url} gave none: {error}\n"
                "Check that it is running (dockerd, or `podman system service`) and that this user "
                "may use it."
            ) from error

    def image(self) -> str:
        """The operator's; or an empty one, over which the host's own system is mounted."""
        image = self._settings.container_image or EMPTY_IMAGE
        try:
            self.api.inspect_image(image)  # type: ignore[no-untyped-call]
        except NotFound:
            if image != EMPTY_IMAGE:
                raise Fault(
                    f"The container engine has no image {image}. "
                    "Load it there, or change TVM_REPRO_CONTAINER_IMAGE."
                ) from None
            self.api.import_image_from_data(_empty_root(), repository=image)
        return image

    def is_podman(self) -> bool:
        return any("Podman" in part["Name"] for part in self.api.version().get("Components", ()))

    def labels(self, lease: Lease) -> dict[str, str]:
        return {CACHE_LABEL: self._cache, LEASE_LABEL: lease.folder.name}

    def remove(self, container: str) -> None:
        """Whatever cannot be removed now is reaped later."""
        with suppress(DockerException, OSError):
            self.api.kill(container)  # Podman's removal would wait for a polite stop.
        with suppress(DockerException, OSError):
            self.api.remove_container(container, force=True, v=True)

    def reap(self) -> None:
        """Remove the containers and leases of this cache whose owner has died."""
        ours = {"label": f"{CACHE_LABEL}={self._cache}"}
        with self.asking():
            for container in self.api.containers(all=True, filters=dict(ours)):
                if _abandoned(self.leases / container["Labels"][LEASE_LABEL]):
                    self.remove(container["Id"])
        for folder in self.leases.glob("*"):
            with suppress(FileNotFoundError):
                # A new lease is unlocked for an instant.
                if folder.stat().st_mtime < time.time() - START_SECONDS and _abandoned(folder):
                    shutil.rmtree(folder, ignore_errors=True)


def _abandoned(lease: Path) -> bool:
    try:
        lock = os.open(lease, os.O_RDONLY)
    except FileNotFoundError:
        return True
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    finally:
        os.close(lock)
    return True


def _empty_root() -> bytes:
    folder = tarfile.TarInfo("etc")
    folder.type, folder.mode = tarfile.DIRTYPE, 0o755
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(folder)
    return archive.getvalue()
