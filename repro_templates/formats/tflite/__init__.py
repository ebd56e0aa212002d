"""TFLite."""

import re

from repro_templates.formats.protocol import Format, Replay

MODEL_FILE = "reduced.tflite"

_RELAX = Replay(
    imports="import tflite\nfrom ai_edge_litert.interpreter import Interpreter\n"
    "from tvm.relax.frontend.tflite import from_tflite",
    load=f"content = open({MODEL_FILE!r}, 'rb').read()",
    convert="mod = from_tflite(tflite.Model.GetRootAs(content){flags})",
    expected={
        "LiteRT": "litert = Interpreter(model_content=content)\n"
        "litert.allocate_tensors()\n"
        "for index, array in enumerate(inputs.values()):\n"
        "    litert.set_tensor(index, array)\n"
        "litert.invoke()\n"
        "[litert.get_tensor(output['index']) for output in litert.get_output_details()]"
    },
)

FORMAT = Format(
    title="TFLite",
    suffix=".tflite",
    signature=re.compile(rb"(?s).{4}TFL3"),
    template="formats/tflite/template.py",
    packages=("tflite", "ai_edge_litert"),
    replays={"relax": _RELAX},
    files=(MODEL_FILE,),
)
