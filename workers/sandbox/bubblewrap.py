"""The default back end: bubblewrap, as root or as a normal user."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import Future
from pathlib import Path, PurePosixPath

from workers.errors import Fault
from workers.sandbox import gpu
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
from workers.sandbox.memory import MemoryWatch
from workers.sandbox.pipes import CHUNK, Pipes
from workers.sandbox.syscalls import NEEDED_BY_CUDA, syscall_filter
from workers.settings import WorkerSettings

NOT_INSTALLED = (
    "Reporters' code runs only in a sandbox, and bubblewrap is not installed. "
    "Run `sudo apt install bubblewrap`, or set TVM_REPRO_SANDBOX=container."
)
CANNOT_START = (
    "Reporters' code runs only in a sandbox, and bubblewrap could not start one: {cause}\n"
    "It needs version 0.7 or newer, and user namespaces. Or set TVM_REPRO_SANDBOX=container."
)
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
APPARMOR_REMEDY = (
    "\nAppArmor restricts user namespaces here, as on Ubuntu 24.04. This allows them to bubblewrap "
    "alone, and lasts over a restart:\n"
    "echo 'abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}' "
    "| sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)

PROCESSORS = Path("/sys/devices/system/cpu")
"""onnxruntime and torch read it."""
# The empty line says that the sandbox stands. If the machine runs short, the kernel kills here.
ANNOUNCE = 'echo 1000 >/proc/self/oom_score_adj; echo; exec "$@"'
WATCH_SECONDS = 0.1
LAST_FREE_UID = 0x7FFD_FFFF


class Bubblewrap:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings

    def start(self, launch: Launch) -> Confined:
        program = shutil.which("bwrap")
        if program is None:
            raise Fault(NOT_INSTALLED)
        launch.check_mounts()
        refuse_exposure(self._settings, launch.mounts.values())
        arguments = [*_isolation(), *self._files(launch), "--", *self._command(launch)]
        allowed = NEEDED_BY_CUDA if "cuda" in self._settings.devices else ()
        return _Process(program, arguments, self._settings.memory_mb, allowed)

    def _files(self, launch: Launch) -> list[str]:
        arguments = ["--proc", "/proc", "--dev", "/dev"]
        for path in WRITABLE:
            size = str(self._settings.disk_mb << 20)
            arguments += ["--perms", "1777", "--size", size, "--tmpfs", path]
        if "cuda" in self._settings.devices:
            for device in gpu.device_files():
                arguments += ["--dev-bind", device, device]
        mounts = {**system_mounts(), str(PROCESSORS): PROCESSORS, **launch.mounts}
        made = set(map(PurePosixPath, ("/", *WRITABLE)))
        for inside in sorted(map(PurePosixPath, mounts)):
            # Left to itself, bubblewrap makes parents that only their owner may enter.
            for parent in reversed(inside.parents):
                if parent not in made:
                    made.add(parent)
                    arguments += ["--dir", str(parent)]
            arguments += ["--ro-bind", str(mounts[str(inside)]), str(inside)]
        return [*arguments, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", SCRATCH]

    def _command(self, launch: Launch) -> list[str]:
        limits = [f"--nproc={self._settings.processes}", f"--nofile={OPEN_FILES}", "--core=0"]
        # The variables come last, so that none of them reaches a program that is still root.
        return [
            *_leave_root(),
            *("prlimit", *limits, "--"),
            *("sh", "-c", ANNOUNCE, "sh"),
            *launch.clean_command(),
        ]


def _isolation() -> list[str]:
    arguments = [f"--unshare-{kind}" for kind in ("net", "pid", "ipc", "uts", "cgroup-try")]
    arguments += ["--hostname", "sandbox", "--die-with-parent", "--new-session"]
    if os.geteuid() != 0:
        return [*arguments, "--unshare-user"]
    arguments += ["--cap-drop", "ALL"]
    for needed_by_setpriv in ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP"):
        arguments += ["--cap-add", needed_by_setpriv]
    return arguments


def _leave_root() -> list[str]:
    """Root is exempt from the process limit, which counts by user: each sandbox gets its own."""
    if os.geteuid() != 0:
        return []
    first, _, count = map(int, Path("/proc/self/uid_map").read_text().split()[-3:])
    last = min(first + count - 1, LAST_FREE_UID)
    user = max(1, last - secrets.randbelow(min(count // 4 + 1, 1 << 24)))
    identity = [f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    return ["setpriv", *identity, "--inh-caps=-all", "--bounding-set=-all", "--"]


def _cannot_start(program: str, cause: str) -> Fault:
    message = CANNOT_START.format(cause=cause)
    if APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1":
        message += APPARMOR_REMEDY.format(program=Path(program).resolve())
    return Fault(message)


class _Process(Pipes):
    """`--die-with-parent` follows the thread that spawned, so each sandbox keeps a thread."""

    def __init__(
        self, program: str, arguments: list[str], memory_mb: int, allowed_calls: tuple[str, ...]
    ) -> None:
        self._rules = syscall_filter(allowed_calls)
        stdin, their_stdin = socket.socketpair()
        stdout, their_stdout = socket.socketpair()
        super().__init__(stdin, stdout)
        self._exceeded: str | None = None
        self._started: Future[subprocess.Popen[bytes]] = Future()
        self._keeper = threading.Thread(
            target=self._keep,
            args=(program, arguments, their_stdin, their_stdout, memory_mb),
            name="sandbox",
            daemon=True,
        )
        self._keeper.start()
        if error := self._started.exception():
            self.hang_up()
            raise _cannot_start(program, self.errors().strip() or str(error))

    def receive(self, seconds: float) -> bytes:
        data = super().receive(seconds)
        if not data:
            self._keeper.join(1)  # Its last words may still be on their way.
        return data

    def exceeded(self) -> str | None:
        limit, self._exceeded = self._exceeded, None
        return limit

    def close(self) -> None:
        self._started.result().kill()
        self.hang_up()
        self._keeper.join(START_SECONDS)

    def _keep(
        self,
        program: str,
        arguments: list[str],
        stdin: socket.socket,
        stdout: socket.socket,
        memory_mb: int,
    ) -> None:
        try:
            stderr, their_stderr = socket.socketpair()
            info, their_info = socket.socketpair()
            with stderr, info:
                with stdin, stdout, their_stderr, their_info, self._rules as rules:
                    handles = ["--info-fd", str(their_info.fileno()), "--seccomp", str(rules)]
                    process = subprocess.Popen(
                        [program, *handles, *arguments],
                        stdin=stdin.fileno(),
                        stdout=stdout.fileno(),
                        stderr=their_stderr.fileno(),
                        pass_fds=[their_info.fileno(), rules],
                        env={"PATH": BASE_ENV["PATH"]},
                        start_new_session=True,
                    )
                try:
                    watch = self._await_start(info, stderr, memory_mb)
                    self._started.set_result(process)
                    self._watch(stderr, watch)
                finally:
                    process.kill()
                    process.wait()
        except Exception as error:
            if self._started.done():
                raise
            self._started.set_exception(error)

    def _await_start(
        self, info: socket.socket, stderr: socket.socket, memory_mb: int
    ) -> MemoryWatch | None:
        for end in (self._stdout, info, stderr):
            end.settimeout(START_SECONDS)
        if not self._stdout.recv(1):
            self._keep_errors(stderr.recv(CHUNK))
            raise Fault("it ended at once")
        try:
            return MemoryWatch(json.loads(info.recv(CHUNK))["child-pid"], memory_mb)
        except (FileNotFoundError, ProcessLookupError):
            return None  # A short command has already ended.

    def _watch(self, stderr: socket.socket, watch: MemoryWatch | None) -> None:
        """Until the sandbox's init, which holds standard error open, has ended."""
        stderr.settimeout(WATCH_SECONDS)
        due = 0.0
        try:
            while True:
                try:
                    if not (data := stderr.recv(CHUNK)):
                        return
                    self._keep_errors(data)
                except TimeoutError:
                    pass
                if watch and time.monotonic() >= due:
                    due = time.monotonic() + WATCH_SECONDS / 2
                    if offender := watch.offender():
                        self._exceeded = "memory"
                        watch.kill(offender)
        finally:
            if watch:
                watch.close()
