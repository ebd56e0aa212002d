"""Import a .pt2 file, compile it, run it, and compare with eager PyTorch."""

import sys
from typing import Any

import torch
from tvm.relax.frontend.torch import from_exported_program

from repro_templates.formats.torch import binding, reference
from repro_templates.templates import lone_model


def make_inputs(program: Any, options: Any) -> list[Any]:
    """The examples that it was exported with, unless other shapes are asked for."""
    fakes = {node.name: binding.example(node) for node in binding.user_inputs(program)}
    declared = {n: [d if isinstance(d, int) else -1 for d in f.shape] for n, f in fakes.items()}
    asked = lone_model.asked_shapes(options, declared)
    saved = binding.saved_inputs(program)
    inputs = []
    for position, (name, fake) in enumerate(fakes.items()):
        if name not in asked and len(saved) == len(fakes):
            inputs.append(saved[position])
        else:
            shape = asked.get(name) or binding.example_shape(fake)
            inputs.append(lone_model.random_array(shape, binding.numpy_dtype(fake.dtype)))
    return inputs


def main() -> None:
    options = lone_model.parse_options(__doc__)
    try:
        program = torch.export.load(options.model)
    except Exception as error:
        sys.exit(
            f"{options.model} cannot be read by PyTorch {torch.__version__} ({error}). "
            "Please save it again with torch.export.save, or post the model as code."
        )
    inputs = make_inputs(program, options)
    mod = from_exported_program(program, keep_params_as_input=options.keep_params)
    machine, arguments = lone_model.prepare(mod, inputs, options)
    results = machine["main"](*arguments)
    if not options.no_compare:
        lone_model.compare(reference, program, inputs, results)


if __name__ == "__main__":
    main()
