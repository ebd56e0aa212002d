"""TFLite."""

import re

from repro_templates.formats.protocol import Format, Replay

MODEL_FILE = "reduced.tflite"

_RELAX = Replay(
    imports="import tflite\nfrom ai_edge_litert.interpreter import Interpreter, OpResolverType\n"
    "from tvm.relax.frontend.tflite import from_tflite",
    load=f"content = open({MODEL_FILE!r}, 'rb').read()",
    convert="mod = from_tflite(tflite.Model.GetRootAs(content){flags})",
    # The default delegate, XNNPACK, fails on some tiny models.
    expected="[*Interpreter(model_content=content, experimental_op_resolver_type="
    "OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES).get_signature_runner()(**inputs).values()]",
    check="np.testing.assert_allclose(actual, expected, {tolerance}, strict=True)",
)

FORMAT = Format(
    title="TFLite",
    suffix=".tflite",
    signature=re.compile(rb"(?s).{4}TFL3"),
    template="tflite_model",
    packages=("tflite", "ai_edge_litert"),
    replays={"relax": _RELAX},
    files=(MODEL_FILE,),
    code_is_long=True,
)
