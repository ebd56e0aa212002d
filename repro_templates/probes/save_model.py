"""Hands back the last model that the script gave to `from_onnx`, under the name in `options`."""

import os
from pathlib import Path

from repro_templates.probes.recorder import Recorder


def install(recorder: Recorder, options: str) -> None:
    def save() -> None:
        if recorder.imports:
            model = recorder.imports[-1].model
            Path(os.environ["TRIAL_OUT"], options).write_bytes(model.SerializeToString())

    recorder.on_finish.append(save)
