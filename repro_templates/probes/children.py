"""Some scripts run the case in a child process, to survive its crash and report on it.

A fork inherits the probes. A new interpreter gets them from `runner/child/sitecustomize.py`.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from repro_templates.patching import wrap
from repro_templates.probes.recorder import Recorder

Call = Callable[..., Any]
_PACKAGE = Path(__file__).parents[1]


def _probed(env: Any, root: str) -> dict[str, str]:
    folders = [_PACKAGE / "runner/child", _PACKAGE.parent, env.get("PYTHONPATH")]
    path = os.pathsep.join(map(str, filter(None, [*folders, os.environ.get("TRIAL_LAYERS")])))
    return {"PYTHONPATH": path, "TRIAL_ROOT": root}


def install(recorder: Recorder) -> None:
    root = str(recorder.script.parents[1])

    def start(original: Call, process: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("env") is not None:
            kwargs["env"] = {**kwargs["env"], **_probed(kwargs["env"], root)}
        original(process, *args, **kwargs)

    def run(original: Call, process: Any) -> None:
        try:
            original(process)
        except Exception as error:
            recorder.raised(error, caught=True)
            raise

    def send_back(original: Call, parcel: Any, error: BaseException, *args: Any) -> None:
        """A pool's error loses its frames on the way to the parent."""
        recorder.raised(error, caught=True)
        original(parcel, error, *args)

    def stop(original: Call, process: Any) -> None:
        if recorder.called_by_script() and process.is_alive():
            recorder.raised(TimeoutError("the script stopped its child process"), caught=True)
        original(process)

    def uncaught(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        recorder.raised(error, caught=True)
        sys.__excepthook__(kind, error, trace)

    if "TRIAL_ROOT" not in os.environ:
        os.environ.update(_probed(os.environ, root))
    if not recorder.instrumented:
        sys.excepthook = uncaught
    wrap("subprocess:Popen.__init__", start)
    wrap("multiprocessing.process:BaseProcess.run", run)
    wrap("multiprocessing.process:BaseProcess.terminate", stop)
    wrap("multiprocessing.process:BaseProcess.kill", stop)
    wrap("multiprocessing.pool:ExceptionWithTraceback.__init__", send_back)
    wrap("concurrent.futures.process:_ExceptionWithTraceback.__init__", send_back)
