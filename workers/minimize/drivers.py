"""Scripts of our own that do what a Recording says. They import more than they need."""

import re
from textwrap import indent

from repro_templates.formats import FORMATS
from repro_templates.formats.protocol import Replay
from workers.minimize.graph.model import Outline
from workers.minimize.recording import Recording

TOLERANCE = "rtol=1e-3, atol=1e-3"
_IMPORTS = "import numpy as np\n{}\nimport tvm\nfrom tvm import relax, relay"
_RELAX_BUILD, _RELAY_MACHINE = "tvm.relax:build", "tvm.relay.backend.vm:compile"
_KEEP_PARAMS = ("keep_params_in_input", "keep_params_as_input")


def tolerances(outline: Outline) -> list[str]:
    """The loosest first. Tiny values need the second, and large integers the third."""
    relative, absolute = outline.tolerance
    pairs = ((relative, absolute), (relative, 0), (0, 0))
    return list(dict.fromkeys(f"rtol={rtol:g}, atol={atol:g}" for rtol, atol in pairs))


def model_driver(
    story: Recording, *, tolerance: str | None, one_output: bool = False, in_tuple: bool = False
) -> str:
    """Replays the model beside it; with a tolerance, checks it against the format's reference.

    Some importers give even one output `in_tuple`.
    """
    replay = FORMATS[story.format].replays[story.replay or story.frontend or "relax"]
    runs = story.runs or bool(tolerance) or bool(replay.call)
    lines = [_IMPORTS.format(replay.imports), replay.load, replay.feed if runs else ""]
    steps, call = ([], replay.call) if replay.call else _steps(story, replay, runs)
    # The reference runs first, so that a run which fails in TVM has still shown that it works.
    if tolerance and one_output:
        lines.append(f"expected = {replay.only_expected or replay.expected + '[0]'}")
        steps.append(f"actual = {call}{'[0]' * in_tuple}.numpy()")
        steps.append(replay.check.format(tolerance=tolerance))
    elif tolerance:
        lines.append(f"references = {replay.expected}")
        steps += [
            f"results = {call}",
            "is_one = hasattr(results, 'numpy') or 'Shape' in type(results).__name__",
            "for result, expected in zip([results] if is_one else results, references):",
            "    actual = result.numpy() if hasattr(result, 'numpy') else np.array(result)",
            indent(replay.check.format(tolerance=tolerance), "    "),
        ]
    elif runs:
        steps.append(call)
    else:
        steps[-1] = re.sub(r"mod(, params)? = ", "", steps[-1], count=1)
    return "\n".join([*lines, *steps]) + "\n"


def _steps(story: Recording, replay: Replay, runs: bool) -> tuple[list[str], str]:
    """From the import to the compilation, and the call that then runs the model."""
    flags = "".join(f", {name}={value}" for name, value in story.flags.items())
    first, target = [replay.convert.format(flags=flags)], story.target or "'llvm'"
    steps = [f"mod = {call}(mod)" for call in story.passes]
    if story.frontend == "relay":
        call = f"run(*{replay.arrays})"
        kind, build = (
            ("vm", "vm.compile") if story.compiler == _RELAY_MACHINE else ("graph", "build")
        )
        if runs:
            executor = f"relay.create_executor({kind!r}, mod, tvm.cpu(), {target}, params)"
            steps.append(f"run = {executor}.evaluate()")
        elif story.target:
            steps.append(f"relay.{build}(mod, target={target}, params=params)")
    else:
        params = ""
        if runs and "True" in map(story.flags.get, _KEEP_PARAMS):
            first.append("mod, params = relax.frontend.detach_params(mod)")
            params = ", *params.get('main', [])"
        call = f"vm['main'](*map(tvm.runtime.tensor, {replay.arrays}){params})"
        if runs:
            steps.append(f"vm = relax.VirtualMachine({_compiling(story)}, tvm.cpu())")
        elif story.target:
            steps.append(_compiling(story))
    if story.opt_level is not None and steps:
        context = f"with tvm.transform.PassContext(opt_level={story.opt_level}):"
        steps = [context, *(f"    {step}" for step in steps)]
    return [*first, *steps], call


def _compiling(story: Recording) -> str:
    """The call that compiles `mod`, through the function that the reporter called."""
    compiler = "relax.build" if story.compiler == _RELAX_BUILD else "tvm.compile"
    return f"{compiler}(mod, target={story.target or repr('llvm')})"


def module_driver(
    story: Recording, definition: str, name: str, *, compare: bool, of_dtype: bool = False
) -> str:
    """Takes the module through the story; or compares its result with and without the passes.

    `inputs` is left for `fit_inputs` to fill.
    """
    head = f"import numpy as np\nimport tvm\nfrom tvm import relax\n{definition}\n"
    passes = f"tvm.transform.Sequential([{', '.join(story.passes)}])"
    if compare:
        check = f"np.testing.assert_allclose(run(optimized), run({name}), {TOLERANCE})"
        if of_dtype:
            check = f"np.testing.assert_equal(run(optimized).dtype, run({name}).dtype)"
        return (
            f"{head}def run(mod):\n"
            f"    vm = relax.VirtualMachine({_compiling(story)}, tvm.cpu())\n"
            "    return vm['main'](*map(tvm.runtime.tensor, inputs)).numpy()\n"
            "inputs = []\n"
            f"optimized = {passes}({name})\n"
            f"{check}\n"
        )
    steps = [f"mod = {name}", *(f"mod = {call}(mod)" for call in story.passes)]
    steps += [_compiling(story)] if story.target else []
    return head + "\n".join(steps) + "\n"
