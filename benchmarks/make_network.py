"""Writes a residual network with an open batch. Run it with a TVM's Python: FILE NODES WIDTHS.

Each block has ten nodes. The blocks are spread evenly over WIDTHS stages, and within a stage they
are alike, as in a real network.
"""

import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper


def main(file: str, count: int, widths: int) -> None:
    rng, nodes, weights = np.random.default_rng(0), list[object](), list[object]()

    def add(operator: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"v{len(nodes)}"], **attributes))
        return f"v{len(nodes) - 1}"

    def weight(*shape: int) -> str:
        values = rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
        weights.append(numpy_helper.from_array(values.astype("float32"), f"w{len(weights)}"))
        return f"w{len(weights) - 1}"

    value, before, blocks = "x", 3, count // 10
    for block in range(blocks):
        width = 8 + 2 * (block * widths // blocks)
        start = add("Conv", value, weight(width, before, 1, 1))
        inner = add("Relu", add("Conv", start, weight(width, width, 3, 3), pads=[1] * 4))
        inner = add("MaxPool", inner, kernel_shape=[3, 3], pads=[1] * 4)
        gate = add("Sigmoid", add("GlobalAveragePool", inner))
        joined = add("Relu", add("Add", add("Mul", inner, gate), start))
        value, before = add("Softmax", joined, axis=1), width
    ends = (("x", 3), (value, before))
    x, y = (helper.make_tensor_value_info(name, 1, ["N", size, 16, 16]) for name, size in ends)
    graph = helper.make_graph(nodes, "network", [x], [y], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), file)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
