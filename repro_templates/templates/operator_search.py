"""Look for a bug in one ONNX operator, from what a report says of it in words.

python -m repro_templates.templates.operator_search OPERATOR [--dtype D]... [--opset N]
    [--set NAME=VALUE]... [--word W]... [--number X]... [--values nan|inf|zero|extreme|empty]...
    [--error TEXT]
"""

import argparse
import contextlib
import faulthandler
import os
import re
import signal
import sys
import time
from pathlib import Path

import onnxruntime  # noqa: F401  (imported once here, and not again in each fork)
import tvm.relax.frontend.onnx  # noqa: F401

from repro_templates.formats.onnx.operator_variants import Variant, is_valid, script, variants
from repro_templates.runner.wire import ASIDE, FOUND

SECONDS = 25
_PASSES, _INVALID, _WRONG, _RAISES = "passes", "invalid", "wrong", "raises"


def outcome(variant: Variant, frontend: str) -> tuple[str, str]:
    """In a fork and out of the probes' sight, since most of what is tried is not the bug."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        faulthandler.disable()
        signal.alarm(SECONDS)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(1, 2)
        probe = globals().get("__probe__")
        with (
            probe.unwatched() if probe else contextlib.nullcontext(),
            contextlib.suppress(Exception),
        ):
            if is_valid(variant):
                os.write(writing, b"valid\n")
                os.write(
                    writing, _run(_for_this_release(script(variant, frontend)))[:2000].encode()
                )
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        valid, _, said = pipe.read().partition("\n")
    os.waitpid(child, 0)
    kind, _, message = (said or f"{_RAISES} it crashes").partition(" ")
    return (kind, message) if valid else (_INVALID, "")


def _for_this_release(source: str) -> str:
    spelled = re.sub(r"tvm\.(compile|runtime\.tensor)\b", r'compat.find("\g<0>")', source)
    return f"from repro_templates import compat\n{spelled}"


def _run(source: str) -> str:
    compiled, _, compared = source.partition("\nassert ")
    names: dict[str, object] = {}
    try:
        exec(compiled, names)
    except Exception as error:
        return f"{_RAISES} {type(error).__name__}: {error}"
    try:
        exec(f"assert {compared}", names)
    except AssertionError:
        return f"{_WRONG} the result is wrong"
    return _PASSES


def is_reported(variant: Variant, kind: str, message: str, error: str | None) -> bool:
    if kind == _WRONG:
        return variant.is_named and error is None
    if kind != _RAISES or error is None:
        return False
    quoted, seen = (set(re.findall(r"[a-z]{4,}", text.lower())) for text in (error, message))
    return len(quoted & seen) * 2 >= len(quoted) and (variant.is_named or len(quoted) > 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operator")
    for name in ("dtype", "set", "word", "number", "values"):
        parser.add_argument(f"--{name}", action="append", default=[])
    parser.add_argument("--opset", type=int)
    parser.add_argument("--error", help="the reported error, if the report is not of a result")
    parser.add_argument("--frontend", choices=["relax", "relay"], default="relax")
    options = parser.parse_args()
    out, deadline = Path(os.environ.get("TRIAL_OUT", ".")), time.monotonic() + SECONDS
    chosen = None
    for variant in variants(options):
        kind, message = outcome(variant, options.frontend)
        if is_reported(variant, kind, message, options.error):
            (out / FOUND).write_text(script(chosen := variant, options.frontend))
            break
        if kind == _WRONG and not (out / ASIDE).exists():
            (out / ASIDE).write_text(f"{options.operator} is wrong with {variant.what}")
        chosen = chosen or (variant if kind == _PASSES else None)
        if time.monotonic() > deadline:
            break
    if not chosen:
        sys.exit(f"No {options.operator} node that we could build from the report runs here.")
    exec(_for_this_release(script(chosen, options.frontend)), {})
    print("TVM agrees with the reference.")


if __name__ == "__main__":
    main()
