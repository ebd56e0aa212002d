"""Import a .tflite file, compile it, run it, and compare with LiteRT."""

import sys
from pathlib import Path
from typing import Any

import tflite
from tvm.relax.frontend.tflite import from_tflite

from repro_templates.formats.tflite import reference
from repro_templates.formats.tflite.subject import TfliteGraph
from repro_templates.templates import lone_model


def make_inputs(model: Any, options: Any) -> dict[str, Any]:
    """In the shapes that the file was converted with, unless others are asked for."""
    graph = TfliteGraph.read(reference.content(model))
    tensors = {name: graph.notes[name] for name in graph.inputs}
    declared = {
        name: one.shape if one.shapeSignature is None else one.shapeSignature.tolist()
        for name, one in tensors.items()
    }
    asked = lone_model.asked_shapes(options, declared)
    return {
        name: lone_model.random_array(
            asked.get(name, array.shape), array.dtype, quantized=graph.is_quantized(name)
        )
        for name, array in graph.inputs.items()
    }


def main() -> None:
    options = lone_model.parse_options(__doc__)
    content = Path(options.model).read_bytes()
    if damage := reference.damage(content):
        sys.exit(
            f"{options.model} cannot be read as a TFLite model ({damage}). "
            "Please convert it again, and attach it in a zip."
        )
    model = tflite.Model.GetRootAs(content)
    inputs = make_inputs(model, options)
    mod = from_tflite(model, {name: array.shape for name, array in inputs.items()})
    machine, arguments = lone_model.prepare(mod, list(inputs.values()), options)
    results = machine["main"](*arguments)
    if not options.no_compare:
        lone_model.compare(reference, model, list(inputs.values()), results)


if __name__ == "__main__":
    main()
