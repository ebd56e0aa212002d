"""Finds the first node whose result differs from onnxruntime's, with one compilation."""

import json
import os
from pathlib import Path
from typing import Any

from repro_templates.probes.arrays import UNSTATED, difference, flatten
from repro_templates.reduce import graphs
from repro_templates.reduce.evaluate import run
from repro_templates.reduce.subject import Subject


def expose(subject: Subject) -> Subject:
    """Make an output of each value that is computed when the model runs, in the nodes' order."""
    result = subject.copy()
    graph = result.model.graph
    known = graphs.known_at_import(graph)
    used = {value.name for value in graph.output}.union(*map(graphs.reads, graph.node))
    del graph.output[:]
    for name in (name for node in graph.node for name in node.output):
        if name in used and name not in known:
            graph.output.add(name=name)
    return result


def report_first_wrong(results: Any) -> None:
    """`results` are TVM's, for the exposed model in the working folder."""
    subject = Subject.load(Path())
    graph = subject.model.graph
    for output, got, want in zip(graph.output, flatten(results), run(subject) or (), strict=True):
        if got is not None and difference(got, want, UNSTATED)[0] in ("values", "shape"):
            nodes = [
                i for i, (_, node) in enumerate(graphs.walk(graph)) if output.name in node.output
            ]
            Path(os.environ["TRIAL_OUT"], "blamed.json").write_text(json.dumps(nodes))
            return
