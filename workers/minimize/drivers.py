"""Scripts of our own that do what a Recording says. They import more than they need."""

from repro_templates.formats import FORMATS
from repro_templates.formats.protocol import Replay
from workers.minimize.recording import Recording

TOLERANCE = "rtol=1e-3, atol=1e-3"
HALF_TOLERANCE = "rtol=1e-2, atol=1e-2"
_IMPORTS = "import numpy as np\n{}\nimport tvm\nfrom tvm import relax, relay"


def model_driver(story: Recording, *, tolerance: str | None, one_output: bool = False) -> str:
    """Replays the model beside it; with a tolerance, checks it against the format's reference."""
    replay = FORMATS[story.format].replays[story.replay or story.frontend or "relax"]
    flags = "".join(f", {name}={value}" for name, value in story.flags.items())
    is_relay = story.frontend == "relay"
    runs = story.runs or bool(tolerance)
    lines = [_IMPORTS.format(replay.imports), replay.load, replay.feed if runs else ""]
    lines.append(replay.convert.format(flags=flags))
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
    call = f"vm['main'](*map(tvm.runtime.tensor, {replay.arrays}){params})"
    call = f"run(*{replay.arrays})" if is_relay else call
    if tolerance:
        lines += _check(replay, call, tolerance, one_output)
    elif runs:
        lines.append(f"results = {call}")
    return "\n".join(lines) + "\n"


def _check(replay: Replay, call: str, tolerance: str, one_output: bool) -> list[str]:
    reference = next(iter(replay.expected.values()))
    checks = replay.check.format(tolerance=tolerance).splitlines()
    if one_output:
        return [f"actual = {call}.numpy()", f"expected = {reference}[0]", *checks]
    return [
        f"results = {call}",
        "results = [results] if hasattr(results, 'numpy') else results",
        f"for result, expected in zip(results, {reference}):",
        "    actual = result.numpy() if hasattr(result, 'numpy') else np.array(list(result))",
        *(f"    {check}" for check in checks),
    ]


def module_driver(story: Recording, definition: str, name: str, *, compare: bool) -> str:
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
