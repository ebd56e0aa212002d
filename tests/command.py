"""Run `tvm-repro` as a person would, in a folder of its own."""

import io
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from bot.cli.app import main


def environment(folder, settings):
    """Of the caller's own settings only the cache of TVM environments is kept."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("TVM_REPRO_") or name == "TVM_REPRO_CACHE"
    }
    settings = {"home": folder / "home", "tvm_git": "", "fetch": "false"} | settings
    return env | {f"TVM_REPRO_{name.upper()}": str(value) for name, value in settings.items()}


def tvm_repro(*arguments, folder, **settings):
    env = environment(folder, settings)
    command = [Path(sys.executable).with_name("tvm-repro"), *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def tvm_repro_here(*arguments, folder, **settings):
    """The same in the test's own process. For a quick command, start-up is most of the time."""
    with (
        patch.dict(os.environ, environment(folder, settings), clear=True),
        patch.object(sys, "argv", ["tvm-repro", *map(str, arguments)]),
        chdir(folder),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(arguments, ended.value.code, out.getvalue(), err.getvalue())
