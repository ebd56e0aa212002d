"""Run `tvm-repro` as a person would: a process of its own, in a folder of its own."""

import os
import subprocess
import sys
from pathlib import Path


def tvm_repro(*arguments, folder, **settings):
    """Of the caller's own settings only the cache of TVM environments is kept."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("TVM_REPRO_") or name == "TVM_REPRO_CACHE"
    }
    settings = {"home": folder / "home", "tvm_git": "", "fetch": "false"} | settings
    env |= {f"TVM_REPRO_{name.upper()}": str(value) for name, value in settings.items()}
    command = [Path(sys.executable).with_name("tvm-repro"), *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
