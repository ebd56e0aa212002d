"""Shrink Ray's check, run with TVM's Python: exits 0 if SCRIPT shows the bug.

Usage: check_script.py TEXT SCRIPT. The bug is an error that contains TEXT, or the signal of that
name. Like `tvm-repro minimize`, it wants the error to arise inside TVM, not in a bare `raise`.
"""

import os
import runpy
import signal
import sys
import traceback


def shows_bug(text: str, script: str) -> bool:
    if text in signal.Signals.__members__:
        if child := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            return status == -signal.Signals[text]
        shows_bug("", script)
        os._exit(0)
    sys.argv = [script]
    try:
        runpy.run_path(script, run_name="__main__")
    except BaseException as error:
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        return text in str(error) and any("/tvm/" in file for file in files)
    return False


if __name__ == "__main__":
    sys.exit(not shows_bug(*sys.argv[1:3]))
