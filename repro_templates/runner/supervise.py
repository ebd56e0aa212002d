"""Runs one trial in a child, holds it to its limits, and gathers what it left."""

import contextlib
import hashlib
import json
import os
import re
import select
import shutil
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from repro_templates.probes.frames import SCRIPT, WATCHDOG, stack_at_death, without_our_paths
from repro_templates.runner.execute import SAY_WHERE, execute
from repro_templates.runner.wire import CROWDED, SHORTEST_HANG

OUTPUT_LIMIT = 16 << 20
KEPT_OUTPUT = 64 << 10
EVENTS_LIMIT = 8 << 20
KEPT_EVENTS = 200
NEARLY_FULL = 0.6
"""Of the memory limit. What kills a trial at the limit leaves no stack, so it is taken here."""
_FATAL = {
    "Segmentation fault": "SIGSEGV",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
}


def run_trial(
    trial: dict[str, Any], files: dict[str, bytes], scratch: Path
) -> tuple[dict[str, Any], dict[str, bytes]]:
    root = scratch / "trial"
    try:
        _lay_out(root, scratch / "case", files | {SCRIPT: trial["program"]["source"].encode()})
    except OSError as error:
        return {"ending": "limit", "limit": "disk", "stderr": str(error)}, {}
    start = time.monotonic()
    if (child := os.fork()) == 0:
        _become_trial(trial, root)
    stopped = _wait(
        child, root, trial["seconds"], 0 if trial["plain"] else trial.get("memory_mb", 0)
    )
    seconds = time.monotonic() - start - _waited_for_a_core(child)
    events = root / "events"
    quiet = time.time() - events.stat().st_mtime if _is_regular(events) else seconds
    if stopped == "timeout" and not trial["plain"]:
        # The handlers of faulthandler and of TVM then print where it was.
        os.kill(child, signal.SIGSEGV)
        _wait(child, root, 3)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    seen = _events(events)
    seen |= {name: _excerpt(root / name) for name in ("stdout", "stderr")}
    seen |= {"seconds": seconds, "status": status, "ending": "exit"}
    seen["script"] = hashlib.sha256(trial["program"]["source"].encode()).hexdigest()[:12]
    watchdog = None if trial["plain"] or status != 1 else WATCHDOG.search(seen["stderr"])
    if stopped == "timeout":
        seen |= {"ending": "timeout", "seconds": trial["seconds"], "busy": quiet < seconds / 2}
    elif watchdog and not stopped and all(each.get("caught") for each in seen.get("raised", ())):
        is_busy = quiet < seconds / 2 or seconds < SHORTEST_HANG
        seen |= {"ending": "timeout", "seconds": round(seconds, 1), "busy": is_busy}
        seen["stack"] = stack_at_death(seen["stderr"][watchdog.start() :], "")
        return seen, {}
    elif stopped or (status and shutil.disk_usage(root).free < 1 << 16):
        seen |= {"ending": "limit", "limit": stopped or "disk"}
    elif status < 0:
        seen |= {"ending": "signal", "signal": _signal_name(-status)}
    dump = _excerpt(root / "stack")
    fatal = re.search(r"Fatal Python error: (.*)(?s:.*?)(?=Fatal Python|\Z)", dump)
    if seen["ending"] == "exit" and fatal and fatal[1] in _FATAL:
        seen["child_signal"] = _FATAL[fatal[1]]
    if seen["ending"] in ("timeout", "signal") or "child_signal" in seen:
        seen["stack"] = stack_at_death(fatal[0] if fatal else dump, seen["stderr"])
    if stopped == "timeout":
        seen["stderr"] = seen["stderr"].partition("!!!!!!!")[0]  # our own signal is no crash
    left = [path for path in (root / "out").glob("*") if _is_regular(path)]
    return seen, {path.name: path.read_bytes() for path in left}


def _lay_out(root: Path, case: Path, files: dict[str, bytes]) -> None:
    shutil.rmtree(root, ignore_errors=True)
    folder = root / "case"
    for made in (folder, root / "out", root.parent / "keep"):
        made.mkdir(parents=True, exist_ok=True)
    # Copies, since onnx refuses external data behind a link, and scripts overwrite their models.
    for source in filter(Path.is_file, case.rglob("*")):
        if (name := str(source.relative_to(case))) not in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    write_files(folder, files)


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _become_trial(trial: dict[str, Any], root: Path) -> None:
    status = 1
    try:
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number, name in ((1, "stdout"), (2, "stderr")):
            os.dup2(os.open(root / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
        os.chdir(root / "case")
        os.environ.update(trial["program"]["env"])
        os.environ.update(TRIAL_OUT=str(root / "out"), TRIAL_KEEP=str(root.parent / "keep"))
        if trial["plain"]:
            del os.environ["TVM_BACKTRACE"]
            os.environ["PYTHONPATH"] = os.environ.get("TRIAL_LAYERS", "")
            os.execv(sys.executable, [sys.executable, SCRIPT, *trial["program"]["argv"]])
        status = execute(trial, root)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _wait(child: int, root: Path, seconds: float, memory_mb: int = 0) -> str | None:
    """Returns the limit that the child passed, or None once it has ended."""
    start, ended = time.monotonic(), os.pidfd_open(child)
    try:
        while not select.select([ended], [], [], 0.05)[0]:
            if sum(_size(root / name) for name in ("stdout", "stderr")) > OUTPUT_LIMIT:
                return "output"
            if memory_mb and _megabytes(child) > NEARLY_FULL * memory_mb:
                memory_mb = 0
                if (root / "stack").exists():  # only then does it handle the signal
                    os.kill(child, SAY_WHERE)
            elapsed = time.monotonic() - start
            if elapsed > seconds * CROWDED or elapsed - _waited_for_a_core(child) > seconds:
                return "timeout"
        return None
    finally:
        os.close(ended)


def _megabytes(process: int) -> int:
    with contextlib.suppress(OSError):
        resident = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        return resident * os.sysconf("SC_PAGE_SIZE") >> 20
    return 0


def _waited_for_a_core(process: int) -> float:
    """Not counted against the limit, so that a busy worker does not make a script "hang"."""
    try:
        return int(Path(f"/proc/{process}/schedstat").read_text().split()[1]) / 1e9
    except (OSError, IndexError):
        return 0


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def _is_regular(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _size(path: Path) -> int:
    return path.stat().st_size if _is_regular(path) else 0


def _excerpt(path: Path) -> str:
    if not (size := _size(path)):
        return ""
    with path.open("rb") as file:
        text = file.read(size if size <= KEPT_OUTPUT else KEPT_OUTPUT // 4)
        if size > KEPT_OUTPUT:
            file.seek(size - KEPT_OUTPUT * 3 // 4)
            text += b"\n[... output cut ...]\n" + file.read(KEPT_OUTPUT * 3 // 4)
    return without_our_paths(text.decode(errors="replace"))


def _events(path: Path) -> dict[str, Any]:
    """Fold the recorder's lines into the fields of an Observation."""
    seen: dict[str, Any] = {}
    if not _size(path):
        return seen
    with path.open("rb") as file:
        lines = file.read(EVENTS_LIMIT).splitlines()
    for line in lines:
        with contextlib.suppress(ValueError, TypeError, AttributeError):
            field, value = json.loads(line)
            if isinstance(value, list):
                seen[field] = (seen.get(field, []) + value)[-KEPT_EVENTS:]
            elif isinstance(value, dict) and field != "flaw":
                seen[field] = seen.get(field, {}) | value
            else:
                seen[field] = value
    return seen
