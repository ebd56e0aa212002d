"""Some scripts run the case in a child process, to survive its crash and report on it."""

import re
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from repro_templates.probes import frames
from repro_templates.probes.patching import wrap
from repro_templates.probes.recorder import KEPT_MESSAGE, Recorder

_LAST_ERROR = re.compile(r"^(?:[\w.]+\.)?(\w*(?:Error|Exception))(?:: |$)", re.MULTILINE)


def _note(recorder: Recorder, status: int, stderr: str) -> None:
    stderr = frames.without_our_paths(stderr)
    record: dict[str, Any] = {"type": "ChildProcessError", "message": f"exit status {status}"}
    if status < 0:
        name = signal.Signals(-status).name
        record["message"] = f"killed by {name}"
        if stack := frames.stack_at_death(stderr.partition("!!!!!!!")[0], stderr):
            recorder.emit("child_signal", name)
            recorder.emit("stack", stack)
            return
    elif errors := list(_LAST_ERROR.finditer(stderr)):
        stack = frames.as_json(frames.printed(stderr))
        checked = errors[-1][1] == "AssertionError" and not stack
        message = stderr[errors[-1].end() :][:KEPT_MESSAGE]
        record = {"type": errors[-1][1], "message": message, "frames": stack}
        record |= {"in_tvm": bool(stack), "assertion": checked}
    recorder.emit("raised", [record | {"caught": True, "line": recorder.script_line()}])


def install(recorder: Recorder) -> None:
    def run(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        command = args[0] if args else kwargs.get("args")
        python = isinstance(command, list | tuple) and Path(command[0]).name.startswith("python")
        if not python or not recorder.called_by_script():
            return original(*args, **kwargs)
        assert command
        check = kwargs.pop("check", False)
        inherited = not kwargs.get("capture_output") and "stderr" not in kwargs
        if inherited:
            kwargs["stderr"] = subprocess.PIPE
        kwargs.pop("args", None)
        done = original([command[0], "-X", "faulthandler", *command[1:]], *args[1:], **kwargs)
        said = done.stderr or done.stdout or ""
        text = said.decode(errors="replace") if isinstance(said, bytes) else said
        if inherited and done.stderr:
            sys.stderr.write(text)
        recorder.emit("used_tvm", True)
        if done.returncode:
            _note(recorder, done.returncode, text)
        if check:
            done.check_returncode()
        return done

    def join(original: Callable[..., Any], process: Any, *args: Any, **kwargs: Any) -> None:
        original(process, *args, **kwargs)
        if process.exitcode and recorder.called_by_script():
            _note(recorder, process.exitcode, "")

    wrap("subprocess:run", run)
    wrap("multiprocessing.process:BaseProcess.join", join)
