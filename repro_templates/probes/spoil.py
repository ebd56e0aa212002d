"""Spoils the first result that the script takes from TVM, to see whether its check notices."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from repro_templates.patching import wrap
from repro_templates.probes.recorder import Recorder

Call = Callable[..., Any]


class _Spoiler:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.is_done = recorder, False

    def spoiled(self, values: Any) -> Any:
        """The same values in other places, as a wrong layout or padding would leave them."""
        import numpy as np

        self.is_done = True
        return np.roll(values, 1) if values.size > 1 else np.asarray(values == 0, values.dtype)

    def to_array(self, original: Call, tensor: Any) -> Any:
        values = original(tensor)
        is_wanted = not self.is_done and self.recorder.called_by_script()
        return self.spoiled(values) if is_wanted else values

    def compile_in_torch(self, original: Call, *args: Any, **kwargs: Any) -> Call:
        """With `torch.compile`, the script gets PyTorch's tensors and never sees TVM's."""
        return partial(self.run_in_torch, original(*args, **kwargs))

    def run_in_torch(self, compiled: Call, *args: Any, **kwargs: Any) -> Any:
        result, torch = compiled(*args, **kwargs), sys.modules["torch"]
        if self.is_done or not torch.is_tensor(result):
            return result
        return torch.from_numpy(self.spoiled(result.detach().numpy()))


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    spoiler = _Spoiler(recorder)
    for tensor in ("Tensor", "NDArray"):
        wrap(f"tvm.runtime:{tensor}.numpy", spoiler.to_array)
    if "relax_dynamo" in recorder.script.read_text():
        wrap("torch:compile", spoiler.compile_in_torch)
