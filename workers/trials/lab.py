"""A Lab: the sandboxes of one investigation, and all else that its stages work with."""

import contextlib
import os
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Self

from repro_templates.compat import kind_of
from workers.blobs import BlobStore
from workers.errors import Fault
from workers.model.case import Case
from workers.model.observation import Observation
from workers.model.trial import Build, Trial
from workers.sandbox import open_sandbox
from workers.settings import WorkerSettings
from workers.trials.pool import ServerPool
from workers.trials.server import Server
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

_IMPORT = re.compile(r"^\s*(?:from\s+(\w+)|import\s+(.+))", re.MULTILINE)
_READ_AT_START = re.compile(r"PYTHONHASHSEED|OMP_NUM_THREADS|TVM_\w+")


class Lab:
    """Thread-safe. Closing it kills every sandbox, and runs in progress raise Fault."""

    def __init__(
        self,
        case: Case,
        settings: WorkerSettings,
        progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.case = case
        self.settings = settings
        self.progress = progress
        self.parallelism = len(os.sched_getaffinity(0))
        self.blobs = BlobStore(settings)
        self.catalog = Catalog(settings)
        self.environments = Environments(settings, self.catalog, progress)
        self._sandbox = open_sandbox(settings)
        self._lock = threading.Lock()
        self._closed = False
        self._started: set[Server] = set()
        self._pools: dict[str, ServerPool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            started, self._started = self._started, set()
        for server in started:
            server.close()

    def warm(self, build: Build, trial: Trial) -> Observation:
        """Run in a fork of a process that has already imported TVM."""
        with self.server(build) as server:
            observation = server.run(trial)
        if observation.ending == "limit" and not observation.limit:
            # The sandbox died. Only if a second one does too is that the program's doing.
            return self.cold(build, trial)
        return observation

    def cold(self, build: Build, trial: Trial) -> Observation:
        """Run in a sandbox and an interpreter that have run nothing before."""
        server = self._start(build, "" if trial.plain else trial.program.source)
        try:
            return server.run(trial)
        finally:
            self._stop(server)

    @contextlib.contextmanager
    def server(self, build: Build) -> Iterator[Server]:
        """Hold one warm server, for trials that share `$TRIAL_KEEP`."""
        pool = self._pool(build)
        server = pool.take()
        try:
            yield server
        finally:
            pool.give_back(server)
            if not server.alive or self._closed:
                self._stop(server)

    def prepare(self, build: Build, servers: int = 1) -> None:
        """Start servers in the background, so that this many are there when wanted."""
        self._pool(build).prepare(servers)

    def release(self, *builds: Build) -> None:
        """Stop the idle servers of these builds."""
        for build in builds:
            for server in self._pool(build).drain():
                self._stop(server)

    def _pool(self, build: Build) -> ServerPool:
        key = build.model_dump_json()
        with self._lock:
            if key not in self._pools:
                start = partial(self._start, build, self._preload())
                self._pools[key] = ServerPool(start, self.parallelism)
            return self._pools[key]

    def _preload(self) -> str:
        return self.case.programs[0].source if self.case.programs else "import tvm"

    def _imports(self) -> set[str]:
        helpers = [file.blob for file in self.case.files if file.name.endswith(".py")]
        sources = [self.blobs.path(blob).read_text(errors="replace") for blob in helpers]
        sources += [program.source for program in self.case.programs]
        lines = (line for source in sources for line in _IMPORT.findall(source))
        names = {name for one, many in lines for name in re.findall(r"(?:^|,) *(\w+)", one or many)}
        targets = map(kind_of, (self.case.reported_target, *self.case.targets))
        return names | ({"nvrtc"} if "cuda" in targets else set())

    def _variables(self) -> dict[str, str]:
        """Those that Python and TVM read as they start, which is before a trial can set them."""
        given = (pair for program in self.case.programs for pair in program.env.items())
        return {name: value for name, value in given if _READ_AT_START.fullmatch(name)}

    def unavailable(self, version: str) -> list[str]:
        """Why a package that the Case imports cannot be had for that release, or not whole."""
        packages = self.environments.packages(self.environments.ensure(version), self._imports())
        return [package.problem for package in packages if package.problem]

    def _start(self, build: Build, preload: str) -> Server:
        environment = self.environments.ensure(build.version, build.wheel)
        layers = self.environments.layers(environment, self._imports())
        if local := build.local:
            environment = replace(
                environment,
                python=local.python or environment.python,
                mounts=environment.mounts | local.mounts,
                env=environment.env | local.env,
            )
        machine = (self.settings.devices, self._variables(), self.settings.memory_mb)
        server = Server(self._sandbox, environment, layers, *machine)
        with self._lock:
            self._started.add(server)
        try:
            self._refuse_if_closed()
            files = {file.name: self.blobs.path(file.blob).read_bytes() for file in self.case.files}
            server.set_up(build, files, preload)
        except BaseException:
            self._stop(server)
            raise
        return server

    def _stop(self, server: Server) -> None:
        server.close()
        with self._lock:
            self._started.discard(server)
        self._refuse_if_closed()

    def _refuse_if_closed(self) -> None:
        """What a killed sandbox answered must not be taken for something that TVM did."""
        if self._closed:
            raise Fault("The investigation was stopped.")
