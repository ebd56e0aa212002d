"""An Observation: what one run did. It comes from a sandbox, so all of it is hostile data."""

from typing import Literal

from pydantic import Field, JsonValue

from workers.model.value import Value


class Frame(Value):
    file: str
    """From TVM's repository root (`python/tvm/...`, `src/...`) where the frame is TVM's."""
    function: str
    line: int = 0


class Flaw(Value):
    """What makes an input invalid: the model, the values fed to it, or a stray TIR access."""

    what: Literal["model", "values", "buffer", "chance"]
    """`chance` where no one result is right, as with dropout left on."""
    detail: str


class Site(Value):
    """Where in the program something happened. It tells the bugs of one script apart."""

    lines: tuple[int, ...] = ()
    """The program's lines that were running, outermost first."""
    turns: dict[int, int] = {}
    """By the line of each `for` loop, how many turns it had finished."""
    names: tuple[str, ...] = ()
    """The operators of the model in use, and the passes that the program applied to it."""


class Raised(Value):
    """An exception that ended the program, or that the program caught."""

    type: str
    message: str
    caught: bool = False
    in_tvm: bool = False
    """It arose inside TVM, or in a library that TVM called."""
    assertion: bool = False
    """The program's own check failed."""
    about_tvm: bool = True
    """False where nothing on the program's line can have come from TVM."""
    deliberate: bool = False
    """The program raised it itself."""
    frames: tuple[Frame, ...] = ()
    """TVM's frames, Python and native, innermost last."""
    line: int = 0
    """The program's line that it came through."""
    after_running: bool = False
    """The program had begun to run compiled code."""
    refusal: bool = False
    """A `raise` statement in TVM's Python raised it."""
    in_reference: bool = False
    """A model format's own checker or runtime raised it."""
    while_handling: bool = False
    """It was raised in an `except` clause."""
    steps: int | None = None
    """Where it ended a step, the Observation's `steps` at that time."""
    flaw: Flaw | None = None
    site: Site | None = None


class ResultCheck(Value):
    """A check of something that TVM produced."""

    against: str = Field(max_length=40)
    """`script`; `printed`, an expected array that the program only shows beside the result;
    `unoptimized`; or a reference's name, such as `onnxruntime`."""
    result: Literal["equal", "rounding", "values", "shape", "dtype", "structure", "signed-zero"]
    """`signed-zero` is equal but for that, which counts only if the script checks it."""
    detail: str = ""
    firm: bool = True
    """False for a test that the program may be happy to see fail, such as `np.allclose`."""
    line: int = 0
    flaw: Flaw | None = None
    disputed_by: str = Field("", max_length=40)
    """A second reference that sides with TVM."""
    expected_from: Literal["same-inputs", "other-inputs"] | None = None
    """Set if another build of TVM's gave the expected values. `other-inputs` means that the two
    were fed different values, and agree when they get the same."""
    site: Site | None = None
    """Only where the check failed."""


class Observation(Value):
    ending: Literal["exit", "signal", "timeout", "limit"]
    status: int = 0
    exit_about_tvm: bool = True
    """False if the program chose its status, and nothing from TVM can have decided that."""
    script: str = ""
    """A digest of the program's text. Only runs of one text have steps that can be compared."""
    signal: str | None = None
    child_signal: str | None = None
    """What killed a process that the program started, while it was in TVM."""
    limit: Literal["memory", "output", "disk", "processes"] | None = None
    seconds: float = 0
    busy: bool = False
    """When its time ran out it was still finishing steps, so it was not stuck in one."""
    steps: int = 0
    """The imports, passes, compilations and runs that succeeded."""
    flaw: Flaw | None = None
    """Of the input that was in use at the end."""
    stdout: str = ""
    stderr: str = ""
    raised: tuple[Raised, ...] = ()
    comparisons: tuple[ResultCheck, ...] = ()
    stack: tuple[Frame, ...] = ()
    """Where in TVM a crash or a timeout found the program, innermost last."""
    site: Site | None = None
    """Of the step that was under way at the end."""
    used_tvm: bool = False
    """The program called something of TVM's, beyond importing it."""
    asserted: bool = False
    """The program reached an `assert`."""
    compiled: bool = False
    compiled_for_device: bool = False
    """For a target that this CPU cannot run."""
    unchecked_kernel: bool = False
    """It generated CUDA source that nothing compiled."""
    executed: bool = False
    format: str | None = None
    """Of the model that the program imported, such as `onnx`."""
    frontend: Literal["relax", "relay"] | None = None
    """Whose importer the program called."""
    missing_device: str | None = None
    """The program compiled, then asked for a device that this worker lacks."""
    timings: tuple[float, ...] = ()
    """Median seconds of a call, for each thing that the program compiled and ran."""
    packages: dict[str, str] = {}
    """Versions of onnx and onnxruntime, and the IR version and opsets of the model."""
    probes: dict[str, JsonValue] = {}
    """What each of the Trial's further probes reported."""
    files: dict[str, bytes] = {}
    """Regular files that the run left in the folder named by `$TRIAL_OUT`."""
