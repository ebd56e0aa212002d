"""Python imports this at start-up, so a new interpreter that a script starts is watched too."""

import json
import os
import sys
from pathlib import Path

# TVM's own worker processes are not the reporter's code.
if "TRIAL_ROOT" in os.environ and not any(word.startswith("tvm.") for word in sys.orig_argv[:3]):
    from repro_templates.runner.execute import install_probes

    _root = Path(os.environ["TRIAL_ROOT"])
    install_probes(json.loads((_root / "trial.json").read_text()), _root, instrumented=False)
