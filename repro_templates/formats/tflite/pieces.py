"""Splits a TFLite model into pieces."""

import numpy as np

from repro_templates.formats.dataflow import Node
from repro_templates.formats.dataflow_pieces import GraphSplitter
from repro_templates.formats.tflite.code import changed_fields
from repro_templates.formats.tflite.subject import TfliteGraph


class TfliteSplitter(GraphSplitter):
    def __init__(self, graph: TfliteGraph) -> None:
        graph.results()  # This corrects the shapes that the file declares.
        super().__init__(graph)

    def arguments(self, node: Node) -> object:
        code, operator = node.detail
        options = (operator.builtinOptions, operator.builtinOptions2)
        return code.customCode, [changed_fields(each) for each in options if each]

    def declaration(self, name: str) -> object:
        """Like nodes may differ in their scales, which are to them as weights are."""
        tensor, steps = self.graph.notes[name], self.graph.notes[name].quantization
        return tensor.shapeSignature, np.size(steps.scale) if steps else 0


SPLITTER = TfliteSplitter
