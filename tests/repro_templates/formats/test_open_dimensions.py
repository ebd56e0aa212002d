"""The sizes that the template for a lone ONNX model gives to open dimensions."""

import pytest

PRELUDE = """
import onnx, onnxruntime
from repro_templates.templates.onnx_model import valid_inputs

def shapes(text, offers):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]> g ' + text)
    onnx.save(model, "m.onnx")
    print(*(array.shape for array in valid_inputs("m.onnx", model, offers).values()))
"""
TOKENS = "(float[b,seq,4] x, float[b,seq,1] m) => (float[b,seq,4] y) { y = Mul(x, m) }"
MUST_AGREE = "(float[b,p] x, float[b,q] m) => (float[b,p] y) { y = Add(x, m) }"
ONE_ROW = "(float[b,4] x) => (float[4] y) <int64[1] s = {4}> { y = Reshape(x, s) }"


@pytest.mark.parametrize(
    ("model", "offers", "expected"),
    [
        (TOKENS, [], "(2, 7, 4) (2, 7, 1)"),
        (TOKENS, ["seq=16"], "(2, 16, 4) (2, 16, 1)"),
        (TOKENS, ["x=3,9,4"], "(3, 9, 4) (3, 9, 1)"),
        (TOKENS, ["5,6,1", "8,8"], "(5, 6, 4) (5, 6, 1)"),
        (MUST_AGREE, [], "(2, 8) (2, 8)"),
        (ONE_ROW, [], "(1, 4)"),
    ],
)
def test_they_are_above_one_wherever_the_model_allows(python, model, offers, expected):
    assert python(f"shapes({model!r}, {offers})") == [expected]
