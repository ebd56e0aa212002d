"""Splits a `Dataflow` into pieces."""

from dataclasses import replace

import numpy as np

from repro_templates.formats.dataflow import Dataflow
from repro_templates.formats.pieces import Cut, Splitter


class GraphSplitter(Splitter):
    def __init__(self, graph: Dataflow) -> None:
        self.graph = graph
        names = [name for node in graph.nodes for name in node.outputs]
        values = graph.inputs | graph.constants | dict(zip(names, graph.values(names), strict=True))
        known = graph.known_at_import()
        super().__init__(graph.nodes, graph.outputs, set(graph.constants), known, values)

    def build(self, cut: Cut) -> Dataflow:
        names = {*cut.fed}.union(*(node.outputs for node in cut.nodes))
        notes = {name: self.graph.notes[name] for name in names if name in self.graph.notes}
        piece = replace(self.graph, nodes=list(cut.nodes), outputs=cut.outputs, notes=notes)
        piece.inputs, piece.constants = {}, {}
        piece = piece.fixed() if cut.is_fixed else piece
        fed = [name for name in cut.fed if name in self.values]
        for name in sorted(fed, key=lambda name: not isinstance(self.values[name], np.ndarray)):
            piece.feed(name, self.values[name], constant=self.is_constant(name, cut))
        return piece
