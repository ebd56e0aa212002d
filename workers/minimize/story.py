"""What the `lift` probe saw a script do, and a script of our own that does the same."""

import ast
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from workers.minimize.graph.model import INPUTS_FILE, MODEL_FILE
from workers.model.observation import Observation
from workers.model.value import Value

TOLERANCE = "rtol=1e-3, atol=1e-3"
HALF_TOLERANCE = "rtol=1e-2, atol=1e-2"
_IMPORTS = """\
import numpy as np
import onnx
import onnxruntime
import tvm
from tvm import relax, relay
from tvm.relax.frontend.onnx import from_onnx
"""


def _literal(code: str) -> str:
    try:
        return repr(ast.literal_eval(code))
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError("not a literal") from error


def _pass_call(code: str) -> str:
    try:
        call = ast.parse(code, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError("not a call") from error
    return (
        ast.unparse(call) if code.startswith(("relax.", "relay.")) else f"tvm.{ast.unparse(call)}"
    )


PassCall = Annotated[str, Field(max_length=1000), AfterValidator(_pass_call)]
Literally = Annotated[str, Field(max_length=10_000), AfterValidator(_literal)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_.]{0,100}$")]


class Story(Value):
    name: Name
    frontend: Literal["relax", "relay"] | None = None
    flags: dict[Name, Literally] = {}
    blamed: tuple[int, ...] = ()
    """The nodes that the importer was converting when it raised, outermost first."""
    module_name: str | None = None
    module_text: str | None = None
    types: dict[str, str] = {}
    passes: tuple[PassCall, ...] = ()
    opt_level: int | None = None
    target: Literally | None = None
    """None where nothing was compiled."""
    runs: bool = False

    def variants(self) -> list["Story"]:
        """With a plain target if that will do; and without the passes, if some were lost."""
        is_tuned = "llvm" in (self.target or "") and self.target != "'llvm'"
        variants = [self.but(target="'llvm'"), self] if is_tuned else [self]
        return [*variants, self.but(passes=())] if self.passes and self.target else variants


def stories(observation: Observation) -> list[Story]:
    try:
        return TypeAdapter(list[Story]).validate_python(observation.probes.get("lift", []))
    except ValidationError:
        return []


def model_driver(story: Story, *, tolerance: str | None, one_output: bool = False) -> str:
    """Takes the model beside it through the story; with a tolerance, checks against onnxruntime.

    It is written for today's API, and imports more than it needs.
    """
    flags = "".join(f", {name}={value}" for name, value in story.flags.items())
    is_relay = story.frontend == "relay"
    runs = story.runs or bool(tolerance)
    lines = [f"model = onnx.load({MODEL_FILE!r})"]
    if runs:
        lines.append(f"inputs = dict(np.load({INPUTS_FILE!r}))")
    if is_relay:
        lines.append(f"mod, params = relay.frontend.from_onnx(model{flags})")
    else:
        lines.append(f"mod = from_onnx(model{flags})")
    has_params = runs and story.flags.get("keep_params_in_input") == "True"
    if has_params:
        lines.append("mod, params = relax.frontend.detach_params(mod)")

    steps = [f"mod = {call}(mod)" for call in story.passes]
    target = story.target or "'llvm'"
    if is_relay and runs:
        steps.append(
            f"run = relay.create_executor('graph', mod, tvm.cpu(), {target}, params).evaluate()"
        )
    elif is_relay and story.target:
        steps.append(f"relay.build(mod, target={target}, params=params)")
    elif runs:
        steps.append(f"vm = relax.VirtualMachine(tvm.compile(mod, target={target}), tvm.cpu())")
    elif story.target:
        steps.append(f"tvm.compile(mod, target={target})")
    if story.opt_level is not None and steps:
        lines.append(f"with tvm.transform.PassContext(opt_level={story.opt_level}):")
    lines += [f"    {step}" if story.opt_level is not None else step for step in steps]

    params = ", *params.get('main', [])" if has_params else ""
    call = f"vm['main'](*map(tvm.runtime.tensor, inputs.values()){params})"
    call = "run(*inputs.values())" if is_relay else call
    if tolerance:
        lines += _check(call, tolerance, one_output)
    elif runs:
        lines.append(f"results = {call}")
    return _IMPORTS + "\n".join(lines) + "\n"


def _check(call: str, tolerance: str, one_output: bool) -> list[str]:
    reference = "onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)"
    checks = [
        "np.testing.assert_allclose(actual, expected, " + tolerance + ")",
        "assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)",
    ]
    if one_output:
        return [f"actual = {call}.numpy()", f"expected = {reference}[0]", *checks]
    return [
        f"results = {call}",
        "results = [results] if hasattr(results, 'numpy') else results",
        f"for result, expected in zip(results, {reference}):",
        "    actual = result.numpy() if hasattr(result, 'numpy') else np.array(list(result))",
        *(f"    {check}" for check in checks),
    ]


def module_driver(story: Story, definition: str, name: str, *, compare: bool) -> str:
    """Takes the module through the story; or compares its result with and without the passes.

    `inputs` is left for `fit_inputs` to fill.
    """
    head = f"import numpy as np\nimport tvm\nfrom tvm import relax\n{definition}\n"
    passes = f"tvm.transform.Sequential([{', '.join(story.passes)}])"
    target = story.target or "'llvm'"
    if compare:
        return (
            f"{head}def run(mod):\n"
            f"    vm = relax.VirtualMachine(tvm.compile(mod, target={target}), tvm.cpu())\n"
            "    return vm['main'](*map(tvm.runtime.tensor, inputs)).numpy()\n"
            "inputs = []\n"
            f"optimized = {passes}({name})\n"
            f"np.testing.assert_allclose(run(optimized), run({name}), {TOLERANCE})\n"
        )
    steps = [f"mod = {name}", *(f"mod = {call}(mod)" for call in story.passes)]
    steps += [f"tvm.compile(mod, target={target})"] if story.target else []
    return head + "\n".join(steps) + "\n"
