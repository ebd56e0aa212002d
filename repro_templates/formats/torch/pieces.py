"""Splits a PyTorch model into pieces."""

from dataclasses import replace

import torch

from repro_templates.formats.dataflow import Dataflow, Node
from repro_templates.formats.dataflow_pieces import GraphSplitter
from repro_templates.formats.pieces import Cut
from repro_templates.formats.torch.subject import plain_node


class TorchSplitter(GraphSplitter):
    def is_counted(self, node: Node) -> bool:
        return node.operator != "Constant"

    def arguments(self, node: Node) -> object:
        return node.attributes, {k: v for k, v in node.detail.items() if k != "variable"}

    def declaration(self, name: str) -> object:
        return self.graph.notes.get(name)

    def build(self, cut: Cut) -> Dataflow:
        """A node that works in place gets a copy: in the model it changes no input or weight."""
        piece, node = super().build(cut), cut.nodes[-1]
        if node.mutates and node.inputs and node.inputs[0] in piece.inputs | piece.constants:
            copy = f"{node.inputs[0]}_copy"
            cloning = plain_node("clone", copy, "{0}.clone()", ["_0"], node.inputs[:1])
            piece.nodes[-1:] = [cloning, replace(node, inputs=[copy, *node.inputs[1:]])]
        # A constant becomes a member of the module, so it cannot be called `to` or `type`.
        taken = (name for name in piece.constants if hasattr(torch.nn.Module, name))
        return piece.renamed({name: f"{name}_value" for name in taken})


SPLITTER = TorchSplitter
