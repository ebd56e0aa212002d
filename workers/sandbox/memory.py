"""A limit on the memory that a sandbox's processes hold together.

An address-space limit would count what TVM and torch only reserve, and would hold per process.
A cgroup needs rights that a normal user seldom has. So the sandbox's own /proc is watched.
"""

import contextlib
import os
import re
import signal

RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", re.MULTILINE)
PROPORTIONAL = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)


class MemoryWatch:
    def __init__(self, init_pid: int, megabytes: int) -> None:
        self._proc = os.open(f"/proc/{init_pid}/root/proc", os.O_RDONLY | os.O_DIRECTORY)
        self._limit = megabytes * 1024

    def offender(self) -> str | None:
        """The largest process, if all of them together are past the limit."""
        pids = [name for name in self._list(".") if name.isdigit() and name != "1"]
        resident = {pid: self._kilobytes(pid, "status", RESIDENT) for pid in pids}
        if sum(resident.values()) <= self._limit:
            return None
        # Forks share pages. The exact figure takes a walk of the page tables, so it comes second.
        exact = {pid: self._kilobytes(pid, "smaps_rollup", PROPORTIONAL) for pid in pids}
        if sum(exact[pid] or resident[pid] for pid in pids) <= self._limit:
            return None
        return max(pids, key=lambda pid: exact[pid] or resident[pid])

    def kill(self, pid: str) -> None:
        with contextlib.suppress(OSError):
            handle = os.open(pid, os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._proc)
            try:
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            finally:
                os.close(handle)

    def close(self) -> None:
        os.close(self._proc)

    def _kilobytes(self, pid: str, file: str, fields: re.Pattern[bytes]) -> int:
        try:
            # A process whose first thread has ended shows its memory only under the others.
            path = f"{pid}/task/{self._list(f'{pid}/task')[-1]}/{file}"
            with os.fdopen(os.open(path, os.O_RDONLY, dir_fd=self._proc), "rb") as text:
                return sum(map(int, fields.findall(text.read())))
        except (OSError, IndexError):
            return 0

    def _list(self, folder: str) -> list[str]:
        return os.listdir(f"/proc/self/fd/{self._proc}/{folder}")  # noqa: PTH208
