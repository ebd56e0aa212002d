"""An operator's own wheels, one for each commit, with which a native change can be run."""

import logging
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

from workers.trials.budget import OutOfTime

log = logging.getLogger(__name__)


class CommitWheels:
    """A folder of wheels named for their commits, or a command that prints a commit's wheel."""

    def __init__(self, setting: str) -> None:
        self._setting = setting
        folder = Path(setting).expanduser()
        self.is_folder = os.path.isdir(folder)  # noqa: PTH112 (a long command is no error here)
        self._named = {
            name: wheel.absolute()
            for wheel in (sorted(folder.rglob("*.whl")) if self.is_folder else [])
            for name in re.findall(r"[0-9a-f]{7,40}", str(wheel.relative_to(folder)))
        }

    def in_folder(self, commit: str) -> Path | None:
        return next(filter(None, (self._named.get(commit[:n]) for n in range(40, 6, -1))), None)

    def get(self, commit: str, seconds: float) -> Path | None:
        """Raises OutOfTime."""
        return self.in_folder(commit) if self.is_folder else self._from_command(commit, seconds)

    def _from_command(self, commit: str, seconds: float) -> Path | None:
        if seconds <= 0:
            raise OutOfTime
        try:
            process = subprocess.Popen(
                [*shlex.split(self._setting), commit],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            log.warning("TVM_REPRO_COMMIT_WHEELS is neither a folder nor a command: %s", error)
            return None
        with process:
            try:
                printed = os.fsdecode(process.communicate(timeout=seconds)[0])
            except subprocess.TimeoutExpired:
                raise OutOfTime from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        wheel = printed.strip().rpartition("\n")[2]
        found = process.returncode == 0 and wheel.endswith(".whl") and Path(wheel).is_file()
        return Path(wheel).absolute() if found else None
