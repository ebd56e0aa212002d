"""Import a .tflite file, compile it, run it, and compare with LiteRT."""

import sys
from pathlib import Path
from typing import Any

import tflite
from tvm.relax.frontend.tflite import from_tflite

from repro_templates.formats import lone_model
from repro_templates.formats.tflite import reference


def make_inputs(content: bytes, options: Any) -> dict[str, Any]:
    """In the shapes that the file was converted with, unless others are asked for."""
    inputs = reference.interpreter(content).get_input_details()
    declared = {one["name"]: one["shape_signature"].tolist() for one in inputs}
    asked = lone_model.asked_shapes(options, declared)
    return {
        one["name"]: lone_model.random_array(
            asked.get(one["name"], one["shape"]), one["dtype"], quantized=one["quantization"][0] > 0
        )
        for one in inputs
    }


def main() -> None:
    options = lone_model.parse_options(__doc__)
    content = Path(options.model).read_bytes()
    try:
        inputs = make_inputs(content, options)
    except ValueError as error:
        sys.exit(
            f"{options.model} cannot be read as a TFLite model ({error}). "
            "Please convert it again, and attach it in a zip."
        )
    model = tflite.Model.GetRootAs(content)
    mod = from_tflite(model, {name: array.shape for name, array in inputs.items()})
    machine, arguments = lone_model.prepare(mod, list(inputs.values()), options)
    results = machine["main"](*arguments)
    if not options.no_compare:
        lone_model.compare(reference, model, list(inputs.values()), results)


if __name__ == "__main__":
    main()
