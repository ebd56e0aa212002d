"""Lists the Python functions of TVM's that a run calls, as `python/tvm/file.py:Class.method`.

That names its passes and operators too, since each is made or converted by such a function.
The list goes to a file as it grows, so that a crash or a hang keeps it.
"""

import os
import sys
import threading
from inspect import CO_NEWLOCALS
from pathlib import Path
from types import FrameType

from repro_templates.probes import frames
from repro_templates.probes.recorder import Recorder


def install(recorder: Recorder, options: dict[str, str]) -> None:
    listing = os.open(Path(os.environ["TRIAL_OUT"], options["file"]), os.O_WRONLY | os.O_CREAT)
    seen = set()

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        """Returning None leaves the function's lines untraced, which keeps the run fast."""
        code = frame.f_code
        # Equal code objects may come from different files.
        if (key := (code.co_filename, code.co_qualname)) not in seen:
            seen.add(key)
            place = frames.of_tvm(frames.StackFrame(*key, 0))
            is_function = code.co_flags & CO_NEWLOCALS  # the body of a module or class is not
            if place and is_function:
                name = place.function.replace(".<locals>", "").partition(".<")[0]
                os.write(listing, f"{place.file}:{name}\n".encode())

    threading.settrace(on_call)
    sys.settrace(on_call)
