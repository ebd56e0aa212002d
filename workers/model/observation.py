"""An Observation: what one run did. It comes from a sandbox, so all of it is hostile data."""

from typing import Literal

from pydantic import JsonValue

from workers.model.value import Value


class Frame(Value):
    file: str
    """From TVM's repository root (`python/tvm/...`, `src/...`) where the frame is TVM's."""
    function: str
    line: int = 0


class Raised(Value):
    """An exception that ended the program, or that the program caught."""

    type: str
    message: str
    caught: bool = False
    in_tvm: bool = False
    """It arose inside TVM, or in a library that TVM called."""
    assertion: bool = False
    """The program's own check failed."""
    frames: tuple[Frame, ...] = ()
    """TVM's frames, Python and native, innermost last."""
    line: int = 0
    """The program's line that it came through."""


class Comparison(Value):
    """A check of something that TVM produced."""

    against: Literal["script", "onnxruntime", "unoptimized"]
    result: Literal["equal", "rounding", "values", "shape", "dtype", "structure"]
    detail: str = ""
    line: int = 0


class Observation(Value):
    ending: Literal["exit", "signal", "timeout", "limit"]
    status: int = 0
    signal: str | None = None
    limit: Literal["memory", "output", "disk", "processes"] | None = None
    seconds: float = 0
    stdout: str = ""
    stderr: str = ""
    raised: tuple[Raised, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    stack: tuple[Frame, ...] = ()
    """Where a crash or a timeout found the program, innermost last."""
    used_tvm: bool = False
    compiled: bool = False
    executed: bool = False
    missing_device: str | None = None
    """The program compiled, then asked for a device that this worker lacks."""
    timings: tuple[float, ...] = ()
    """Seconds for each stretch of TVM's work that the program timed."""
    packages: dict[str, str] = {}
    """Versions of onnx and onnxruntime, and the IR version and opsets of the model."""
    probes: dict[str, JsonValue] = {}
    """What each of the Trial's further probes reported."""
    files: dict[str, bytes] = {}
    """Regular files that the run left in the folder named by `$TRIAL_OUT`."""
