"""Hands back the valid one-node variants of ONNX operators, each as a script."""

import json
import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from repro_templates.batches.results import RESULTS
from repro_templates.formats.onnx.operator_variants import is_valid, script, variants


def main(operators: list[str]) -> None:
    untold = {name: list[str]() for name in ("dtype", "set", "word", "number", "values")}
    with Path(os.environ["TRIAL_OUT"], RESULTS).open("w", buffering=1) as results:
        for operator in operators:
            for variant in variants(Namespace(operator=operator, opset=None, **untold)):
                options = ", ".join(f"{key}={value}" for key, value in variant.attributes.items())
                with suppress(Exception):
                    if is_valid(variant):
                        what = f"{operator}({options}), {variant.what}"
                        line = {"what": what, "source": script(variant, "relax")}
                        print(json.dumps(line), file=results)
