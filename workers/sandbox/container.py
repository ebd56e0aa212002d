"""The container back end, on Docker or Podman."""

import re
import shutil
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from docker.errors import DockerException
from docker.types import DeviceRequest, LogConfig, Mount, Ulimit

from workers.errors import Fault
from workers.sandbox import gpu
from workers.sandbox.attached import Attached
from workers.sandbox.engine import Engine, Lease
from workers.sandbox.exposure import refuse_exposure
from workers.sandbox.interface import (
    BASE_ENV,
    OPEN_FILES,
    SCRATCH,
    START_SECONDS,
    WRITABLE,
    Confined,
    Launch,
    system_mounts,
)
from workers.settings import WorkerSettings

NOBODY = "65534:65534"
ALL_PROCESSES = 4096
"""For all containers together. Podman's own default can be more than it may set."""
CPU_PERIOD = 100_000
COUNT_KILLS = (
    "grep -hs '^oom_kill [1-9]' "
    "/sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control"
)
COUNTER = f'while read _; do echo ".$({COUNT_KILLS})"; done'
COUNTER_SECONDS = 10
# A container has no parent to die with, but its standard input ends when its owner does. The end
# of either side of the pipe kills all else. The empty line says that the sandbox stands.
# The folder is entered here: Docker makes a container's own working folder unwritable.
INIT = f"""
cd {SCRATCH} || exit
test -e "$DEVICE" || {{ echo "the engine did not give it $DEVICE" >&2; exit; }}
exec 3>&2 2>/dev/null
echo
{{ cat; kill -9 -1; }} | {{ (exec "$@" 2>&3 3>&-); kill -9 -1; }}
{COUNT_KILLS} >&3
"""
NO_GPU = (
    "\nTVM_REPRO_DEVICES=cuda needs NVIDIA's driver. With TVM_REPRO_CONTAINER_IMAGE it also needs "
    "NVIDIA's container toolkit, and Docker or Podman 5.4 or newer."
)
PODMAN_WRITABLE = ("/run", "/var/tmp")
"""Podman opens these to everyone, with no cap, unless they are mounted already."""


class Containers:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._cuda = "cuda" in settings.devices
        self._engine = Engine(settings)
        self._engine.reap()
        with self._engine.asking():
            self._image = self._engine.image()

    def start(self, launch: Launch) -> Confined:
        launch.check_mounts()
        refuse_exposure(self._settings, launch.mounts.values())
        api = self._engine.api
        with self._engine.asking(), ExitStack() as undo:
            lease = Lease(self._engine.leases)
            undo.callback(lease.end)
            created = api.create_container(
                self._image,
                entrypoint=["sh", "-c", INIT, "sh"],
                command=launch.clean_command(),
                environment={
                    "PATH": BASE_ENV["PATH"],
                    "DEVICE": gpu.CONTROL if self._cuda else "/dev/null",
                },
                user=NOBODY,
                hostname="sandbox",
                working_dir="/",
                stdin_open=True,
                use_config_proxy=False,
                labels=self._engine.labels(lease),
                host_config=self._confinement(self._mounts(launch, lease)),
            )
            name = created["Id"]
            undo.callback(self._engine.remove, name)
            granted = api.inspect_container(name)["HostConfig"]
            _require_limits(granted)
            _require_runtime(granted, self._settings.container_runtime)
            attached = api.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
            container = _Container(self._engine, name, attached, undo.pop_all())
            undo.callback(container.close)
            api.start(name)
            container.await_start()
            undo.pop_all()
            return container

    def _confinement(self, mounts: list[Mount]) -> Any:
        settings = self._settings
        disk = f"rw,exec,nosuid,nodev,mode=1777,size={settings.disk_mb}m"
        return self._engine.api.create_host_config(
            network_mode="none",
            ipc_mode="private",
            read_only=True,
            mounts=mounts,
            tmpfs=dict.fromkeys(WRITABLE, disk)
            | dict.fromkeys(PODMAN_WRITABLE, "mode=755,size=1m"),
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=settings.memory_mb << 20,
            memswap_limit=settings.memory_mb << 20,
            oom_score_adj=1000,
            pids_limit=settings.processes,
            cpu_period=CPU_PERIOD if settings.container_cpus else None,
            cpu_quota=int(CPU_PERIOD * settings.container_cpus) or None,
            ulimits=[
                Ulimit(name="nofile", soft=OPEN_FILES, hard=OPEN_FILES),
                Ulimit(name="nproc", soft=ALL_PROCESSES, hard=ALL_PROCESSES),
                Ulimit(name="core", soft=0, hard=0),
            ],
            log_config=LogConfig(type="none"),
            runtime=settings.container_runtime or None,
            **(self._gpus() if self._cuda else {}),
        )

    def _gpus(self) -> dict[str, Any]:
        """The host's system has the driver's libraries; an image needs NVIDIA's toolkit."""
        if not self._settings.container_image:
            return {"devices": gpu.device_files()}
        if self._engine.is_podman():  # It heeds only CDI names, and those only since 5.4.
            request = DeviceRequest(driver="cdi", device_ids=["nvidia.com/gpu=all"])
        else:
            request = DeviceRequest(count=-1, capabilities=[["gpu"]])
        return {"device_requests": [request]}

    def _mounts(self, launch: Launch, lease: Lease) -> list[Mount]:
        sources: dict[str, Path | None] = {}
        if not self._settings.container_image:
            sources |= system_mounts()
        for inside, source in launch.mounts.items():
            sources[inside] = self._as_the_engine_sees(inside, source, lease) or sources.get(inside)
        return [
            Mount(inside, str(source), type="bind", read_only=True)
            for inside, source in sorted(sources.items())
            if source
        ]

    def _as_the_engine_sees(self, inside: str, source: Path, lease: Lease) -> Path | None:
        """A worker that is itself in a container shares only its cache and its image."""
        cache, theirs = self._settings.cache.resolve(), self._settings.container_cache
        if theirs is None:
            return source.resolve()
        if source.resolve().is_relative_to(cache):
            return theirs / source.resolve().relative_to(cache)
        if inside == str(source) and not source.is_relative_to("/tmp"):
            return None
        copy = lease.folder / inside.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, copy, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy(source, copy)
        return theirs / copy.relative_to(cache)


def _require_limits(granted: dict[str, Any]) -> None:
    """An engine drops the limits that it cannot enforce, and rootless Podman does not say so."""
    if min(granted.get(limit) or 0 for limit in ("Memory", "PidsLimit")) <= 0:
        raise Fault(
            "The container engine would not limit the sandbox's memory and processes. A rootless "
            "engine needs cgroups v2; without that, set TVM_REPRO_SANDBOX=bubblewrap."
        )


def _require_runtime(granted: dict[str, Any], wanted: str | None) -> None:
    if wanted and granted.get("Runtime") != wanted:
        raise Fault(
            f"The container engine ignored TVM_REPRO_CONTAINER_RUNTIME={wanted}, as Podman does. "
            f"Unset it, and start the engine with that runtime: `podman --runtime {wanted} ...`."
        )


class _Container(Attached):
    def __init__(self, engine: Engine, name: str, stream: Any, cleanup: ExitStack) -> None:
        super().__init__(stream)
        self._engine, self._name, self._cleanup = engine, name, cleanup
        self._lock = threading.Lock()
        self._counter: Attached | None = None
        self._kills = 0

    def await_start(self) -> None:
        self._stdout.settimeout(START_SECONDS)
        if not self._stdout.recv(1):
            said = self.errors().strip()
            raise Fault(
                f"The sandbox's container ended at once: {said}"
                + (NO_GPU if gpu.CONTROL in said else "")
            )

    def exceeded(self) -> str | None:
        # A container that has ended leaves the count on standard error.
        count = re.search(r"oom_kill (\d{1,9})", self._ask_counter() or self.errors())
        known, self._kills = self._kills, max(self._kills, int(count[1]) if count else 0)
        return "memory" if self._kills > known else None

    def close(self) -> None:
        with self._lock:
            self.hang_up()
            self._cleanup.close()

    def _ask_counter(self) -> str:
        """One shell stays to answer, since starting a command takes longer than a warm trial."""
        with suppress(DockerException, OSError):
            with self._lock:
                if self._counter is None:
                    api = self._engine.api
                    shell = api.exec_create(self._name, ["sh", "-c", COUNTER], stdin=True)
                    self._counter = Attached(api.exec_start(shell["Id"], socket=True))
                    self._cleanup.callback(self._counter.hang_up)
            self._counter.send(b"\n")
            return self._counter.receive(COUNTER_SECONDS).decode(errors="replace").strip()
        return ""
