"""Writes a long or a heavy model with one bug of TVM 0.25.0 in it. Run with TVM's Python.

Usage: make_model.py PATH NODES MEGABYTES error|wrong-result
"""

import math
import sys
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = 12


def the_bug(kind: str, source: str, result: str, width: int) -> tuple[list[Any], list[Any]]:
    if kind == "wrong-result":  # LpPool with p=1 leaves out the absolute value
        return [helper.make_node("LpPool", [source], [result], p=1, kernel_shape=[1])], []
    nodes = [  # the importer gives TopK's indices another type than ONNX does
        helper.make_node("TopK", [source, "k"], ["largest", "indices"]),
        helper.make_node("Add", ["indices", "k"], ["shifted"]),
        helper.make_node("Cast", ["shifted"], [result], to=TensorProto.FLOAT),
    ]
    return nodes, [numpy_helper.from_array(np.array([width]), "k")]


def make(count: int, megabytes: float, kind: str) -> Any:
    random = np.random.default_rng(0)
    width = max(8, math.ceil(math.sqrt(megabytes * 2**20 / 4 / WEIGHTS)))
    nodes: list[Any] = []
    constants = [numpy_helper.from_array(np.array(1.0005, "float32"), "gain")]
    for step in range(count):
        source, result = f"v{step}", f"v{step + 1}"
        if step == count * 3 // 5 | 1:  # odd, so that it takes no weight's place
            faulty, needed = the_bug(kind, source, result, width)
            nodes += faulty
            constants += needed
        elif step % (count // WEIGHTS) == 0 and step // (count // WEIGHTS) < WEIGHTS:
            weight = random.standard_normal((width, width), "float32") / math.sqrt(width)
            constants.append(numpy_helper.from_array(weight, f"w{step}"))
            nodes.append(helper.make_node("MatMul", [source, f"w{step}"], [result]))
        else:  # these lose nothing, so a wrong value is still wrong at the end
            operator, operands = ("Mul", [source, "gain"]) if step % 2 else ("Neg", [source])
            nodes.append(helper.make_node(operator, operands, [result]))
    first, last = (
        helper.make_tensor_value_info(f"v{step}", TensorProto.FLOAT, [1, 2, width])
        for step in (0, count)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


if __name__ == "__main__":
    onnx.save(make(int(sys.argv[2]), float(sys.argv[3]), sys.argv[4]), sys.argv[1])
