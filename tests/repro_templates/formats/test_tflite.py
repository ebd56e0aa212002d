"""TFLite's reference and edits, in a real sandbox."""

PRELUDE = """
import numpy as np, tflite
from ai_edge_litert.tools import flatbuffer_utils as fb
from repro_templates.formats import step
from repro_templates.formats.protocol import ImporterCall
from repro_templates.formats.tflite import reference
from repro_templates.formats.tflite.reducer import REDUCER

def pooled(kind=fb.TensorType.FLOAT32, steps=None, last=fb.BuiltinOperator.RESHAPE):
    shapes = {"image": [1, 4, 4, 1], "pool/out": [1, 2, 2, 1], "flat/out": [1, 4]}
    tensors = [fb.TensorT(shape, kind, 0, name, steps) for name, shape in shapes.items()]
    tensors.append(fb.TensorT([2], fb.TensorType.INT32, 1, "shape"))
    options = fb.schema_fb.Pool2DOptionsT(1, 2, 2, 2, 2)
    operators = [
        fb.OperatorT(0, [0], [1], fb.BuiltinOptions.Pool2DOptions, options),
        fb.OperatorT(1, [1, 3], [2]),
    ]
    kinds = (fb.BuiltinOperator.MAX_POOL_2D, last)
    codes = [fb.OperatorCodeT(min(n, 127), None, 1, n) for n in kinds]
    buffers = [fb.BufferT(), fb.BufferT(np.array([1, -1], "int32").tobytes())]
    model = fb.ModelT(3, codes, [fb.SubGraphT(tensors, [0], [2], operators)], buffers=buffers)
    return tflite.Model.GetRootAs(fb.convert_object_to_bytearray(model))

image = np.arange(16, dtype="float32").reshape(1, 4, 4, 1)
graph, _ = REDUCER.capture(ImporterCall("", pooled(), {}, [image], {}, True))
"""


def test_a_cut_is_fed_the_real_values_and_its_code_builds_the_same_file(python):
    assert python(
        "for keep in ([0], [1]):\n"
        "    part = step.apply(graph, {'name': 'cut', 'keep': keep})\n"
        "    exec(part.code(), made := {'np': np})\n"
        "    (result,) = reference.run(made['content'], [*part.inputs.values()])\n"
        "    print(part.nodes[0].name, result.ravel())"
    ) == ["pool/out [ 5.  7. 13. 15.]", "flat/out [ 5.  7. 13. 15.]"]


def test_a_smaller_input_corrects_the_shapes_that_the_file_declares(python):
    assert python(
        "crop = {'name': 'crop', 'shapes': {'image': [1, 2, 4, 1]}, 'extents': []}\n"
        "small = step.apply(graph, crop)\n"
        "print([tensor.shape for tensor in small.model().subgraphs[0].tensors])"
    ) == ["[[1, 2, 4, 1], [1, 1, 2, 1], [2], [1, 2]]"]


def test_a_quantized_result_may_be_a_step_off_but_not_far(python):
    assert python(
        "steps = fb.QuantizationParametersT(scale=[0.1], zeroPoint=[0])\n"
        "model = pooled(fb.TensorType.INT8, steps)\n"
        "inputs = [image.astype('int8')]\n"
        "(want,) = next(reference.references(model)).run(inputs)\n"
        "print([reference.only_rounding(model, inputs, [want + n], None) for n in (1, 9)])"
    ) == ["[True, False]"]


def test_a_tensor_cut_down_to_one_channel_is_quantized_as_a_whole(python):
    assert python(
        "graph.inputs['image'] = image.reshape(1, 4, 2, 2)\n"
        "steps = fb.QuantizationParametersT(scale=[1, 2], zeroPoint=[0, 0], quantizedDimension=3)\n"
        "graph.notes['image'].quantization = steps\n"
        "for _ in range(2):\n"
        "    steps = graph.model().subgraphs[0].tensors[0].quantization\n"
        "    print(steps.scale, steps.quantizedDimension)\n"
        "    graph.inputs['image'] = image"
    ) == ["[1, 2] 3", "[1] 0"]


def test_an_operator_that_litert_lacks_does_not_make_the_file_damaged(python):
    assert python(
        "whole = reference.content(pooled(last=fb.BuiltinOperator.STABLEHLO_RESHAPE))\n"
        "print(reference.damage(whole), bool(reference.damage(whole[:200])))"
    ) == ["None True"]
