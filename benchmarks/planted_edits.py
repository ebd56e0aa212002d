"""Faults to plant in the importers of TVM 0.26.0, and harmless edits. The labels are a model's.

Each edit replaces the first match of a regular expression within one class or function.
"""

from typing import NamedTuple

ONNX = "python/tvm/relax/frontend/onnx/onnx_frontend.py"
TORCH = "python/tvm/relax/frontend/torch/base_fx_graph_translator.py"
LOWERING = "python/tvm/relax/transform/legalize_ops/statistical.py"


class Edit(NamedTuple):
    kind: str
    file: str
    scope: str
    pattern: str
    replacement: str


# fmt: off
FAULTS = (
    Edit("old opset", ONNX, "Softmax._impl_v1", r'"axis", 1', '"axis", -1'),
    Edit("old opset", ONNX, "ReduceSum._impl_v11", r'"keepdims", 1', '"keepdims", 0'),
    Edit("old opset", ONNX, "Clip._impl_v1", r"topi\.minimum", "topi.maximum"),
    Edit("new opset", ONNX, "Gelu._impl_v20", r"gelu_tanh", "gelu"),
    Edit("constants", ONNX, "Gather", r"axis=axis\)", "axis=0)"),
    Edit("constants", ONNX, "Sub", r"_np\.subtract", "_np.add"),
    Edit("constants", ONNX, "Transpose", r"numpy\(\), axes\)", "numpy())"),
    Edit("constants", ONNX, "Concat", r"const_inputs, axis=axis", "const_inputs[::-1], axis=axis"),
    Edit("constants", ONNX, "Unsqueeze", r"if i in ", "if i + 1 in "),
    Edit("negative axis", ONNX, "CumSum", r"axis = int\((.*)\)", r"axis = abs(int(\1))"),
    Edit("negative axis", ONNX, "Flatten", r"axis == 0", "axis <= 0"),
    Edit("negative axis", ONNX, "Squeeze._squeeze", r"list\(axis\)\)\n", "[*map(abs, axis)])\n"),
    Edit("negative index", ONNX, "Gather", r'"uint"', '("uint", "int32")'),
    Edit("one axis", ONNX, "Conv", r'strides=(attr.get\("strides"), 1\)', r"strides=\1, [1])[0]"),
    Edit("one axis", ONNX, "Pool", r"pads, dilations,", "pads, dilations[::-1],"),
    Edit("one axis", ONNX, "ConvTranspose", r"=output_padding", "=output_padding[::-1]"),
    Edit("attribute", ONNX, "Gemm", r"beta != 1\.0", "beta < 1.0"),
    Edit("attribute", ONNX, "Shrink", r"x \+ bias, ", "x + relax.op.abs(bias), "),
    Edit("attribute", ONNX, "LpPool", r"relax\.op\.abs", ""),
    Edit("attribute", ONNX, "Trilu", r"tril\(x, k", "tril(x, min(k, 1)"),
    Edit("two attributes", ONNX, "CumSum", r"=exclusive", '=exclusive and not attr.get("reverse")'),
    Edit("dtype", ONNX, "Reciprocal", r"dtype=input_dtype", 'dtype="float32"'),
    Edit("dtype", ONNX, "Gemm", r"alpha, dtype=dtype", "alpha"),
    Edit("large integers", ONNX, "Neg", r"\(data_np\)", '(data_np.astype("float32"))'),
    Edit("ties", ONNX, "ThresholdedRelu", r"greater\(", "greater_equal("),
    Edit("infinity", ONNX, "IsInf", r"relax\.op\.isinf\(inputs\[0\]\)",
         "relax.op.logical_not(relax.op.isfinite(inputs[0]))"),
    Edit("broadcast", ONNX, "compute_broadcast_shape", r"max\(ai, bi\)", "ai"),
    Edit("rank", ONNX, "Transpose", r"input_ndim == 0", "input_ndim <= 2"),
    Edit("symbolic", ONNX, "Flatten", r"batch_size \* el", "el"),
    Edit("empty axes", ONNX, "ReduceMax._impl_v18", r"return data\n", "return -data\n"),
    Edit("lowering", LOWERING, "_te_mean", r"axis, keepdims", "axis, True"),
    Edit("default", TORCH, "_leakyrelu", r"0\.01", "0.1"),
    Edit("default", TORCH, "_cat", r'"dim", 0', '"dim", -1'),
    Edit("default", TORCH, "_softplus", r"len\(node.args\) > 1", "len(node.args) > 2"),
    Edit("negative axis", TORCH, "_flatten_impl", r"\+ start_dim", "+ start_dim - 1"),
    Edit("one axis", TORCH, "_flip", r"in dims:", "in dims[:1]:"),
    Edit("attribute", TORCH, "_tril_triu", r"op\(x, k\)", "op(x, abs(k))"),
    Edit("attribute", TORCH, "_prod", r"keepdims=keepdim", "keepdims=False"),
    Edit("attribute", TORCH, "_div", r"op\.trunc", "op.floor"),
    Edit("attribute", TORCH, "_var_correction", r"float\(n - correction\)", "float(n - 1)"),
    Edit("dtype", TORCH, "_sum", r'== "bool"', '== "boolean"'),
    Edit("dtype", TORCH, "_hardsigmoid", r"const\(6, dtype\)", "const(6.0)"),
    Edit("operands", TORCH, "_rsub", r"\(rhs, lhs\)", "(lhs, rhs)"),
    Edit("-1 in a shape", TORCH, "_expand", r"in_shape\[idx\]", "in_shape[0]"),
)

HARMLESS = (
    Edit("same module", ONNX, "Gemm", r"alpha != 1\.0", "not alpha == 1.0"),
    Edit("same module", ONNX, "Flatten", r"axis == 0", "not axis"),
    Edit("same module", ONNX, "Pool", r"\[1\] \* \(ndim - 2\)", "(ndim - 2) * [1]"),
    Edit("same module", ONNX, "Trilu", r'"upper", True', '"upper", 1'),
    Edit("same module", ONNX, "compute_broadcast_shape", r"ai == bi", "bi == ai"),
    Edit("other module", ONNX, "Gemm", r"add\(Y, C\)", "add(C, Y)"),
    Edit("other module", ONNX, "Gemm", r" and alpha != 1\.0", ""),
    Edit("other module", ONNX, "Shrink", r"\(x > lambd", "(lambd < x"),
    Edit("other module", ONNX, "ThresholdedRelu", r"greater\(x, (.*?\))\)", r"less(\1, x)"),
    Edit("other module", ONNX, "Squeeze._squeeze", r"list\(axis\)\)\n", "sorted(axis))\n"),
    Edit("other module", ONNX, "CumSum", r"axis = int\((.*)\)", r"axis = int(\1) % data.ty.ndim"),
    Edit("other module", ONNX, "Mish", r"log\((.*) \+ (.*)\)\n", r"log(\2 + \1)\n"),
    Edit("other rounding", ONNX, "Softmax._impl_v13", r"(relax.op).nn.softmax(\(.*\))",
         r"\1.exp(\1.nn.log_softmax\2)"),
    Edit("other message", ONNX, "Trilu", r"Currently only", "We only"),
    Edit("same module", TORCH, "_flip", r"in dims:", "in list(dims):"),
    Edit("same module", TORCH, "_cat", r"len\(node.args\) > 1", "len(node.args) >= 2"),
    Edit("other module", TORCH, "_flip", r"in dims:", "in dims[::-1]:"),
    Edit("other module", TORCH, "_hardswish", r"multiply\(x, x2\)", "multiply(x2, x)"),
    Edit("other module", TORCH, "_logical_and", r"and\(lhs, rhs\)", "and(rhs, lhs)"),
    Edit("other rounding", TORCH, "_hardsigmoid", r"divide\(x1, relax.const\(6",
         "multiply(x1, relax.const(1 / 6"),
)
# fmt: on
