"""ONNX."""

import re
from dataclasses import replace

from repro_templates.formats.protocol import Format, Replay

MODEL_FILE = "reduced.onnx"

_RELAX = Replay(
    imports="import onnx\nimport onnxruntime\nfrom onnx.reference import ReferenceEvaluator\n"
    "from tvm.relax.frontend.onnx import from_onnx",
    load=f"model = onnx.load({MODEL_FILE!r})",
    convert="mod = from_onnx(model{flags})",
    expected="onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)",
)
_RELAY = replace(_RELAX, convert="mod, params = relay.frontend.from_onnx(model{flags})")
_IN_PYTHON = "ReferenceEvaluator(model).run(None, inputs)"

FORMAT = Format(
    title="ONNX",
    suffix=".onnx",
    signature=re.compile(rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]"),
    template="onnx_model",
    packages=(),
    replays={
        "relax": _RELAX,
        "relay": _RELAY,
        "relax without onnxruntime": replace(_RELAX, expected=_IN_PYTHON),
        "relay without onnxruntime": replace(_RELAY, expected=_IN_PYTHON),
    },
    files=(MODEL_FILE,),
    frontends=("relax", "relay"),
    fed_through="onnxruntime:InferenceSession.run",
    lazy_imports=(f"{__name__}.reducer",),
)
