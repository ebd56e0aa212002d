"""Look for a bug in one ONNX operator, from what a report says of it in words.

python -m repro_templates.templates.operator_search OPERATOR [--dtype D]... [--opset N|old]...
    [--set NAME=VALUE]... [--word W]... [--number X]... [--values nan|inf|zero|extreme|empty]...
    [--error TEXT] [--frontend relax|relay]
"""

import argparse
import contextlib
import importlib.util
import os
import re
import sys
import time
from pathlib import Path

import onnxruntime  # noqa: F401  (imported once here, and not again in each fork)
import tvm.relax.frontend.onnx  # noqa: F401

from repro_templates.generator import checking, onnx_calls
from repro_templates.generator.calls import Call
from repro_templates.generator.described import Description, Guess, guesses, has_signed_zeros
from repro_templates.generator.frontend import script
from repro_templates.generator.isolation import isolated
from repro_templates.generator.search import outcomes
from repro_templates.runner.wire import ASIDE, FOUND, GUESS

SECONDS = 25


def script_for(call: Call, dialect: str) -> str:
    """The reference runs in a fork, so that only the script itself is seen by the probes."""

    def write(call: Call) -> str:
        code = onnx_calls.code(call, dialect)
        return script(call, code, checking.expected_of(call), has_signed_zeros(call))

    return str(next(isolated(write, [call])))


def is_reported(guess: Guess, outcome: checking.Outcome, error: str | None) -> bool:
    if outcome["status"] != checking.FAILED or not outcome["witnesses"]:
        return False
    if outcome["kind"] not in (checking.ERROR, checking.CRASH):
        return guess.is_named and error is None
    if error is None:
        return False
    raised = outcome.get("raised")
    message = f"{raised['type']}: {raised['message']}" if raised else "it crashes"
    quoted, seen = (set(re.findall(r"[a-z]{4,}", text.lower())) for text in (error, message))
    return len(quoted & seen) * 2 >= len(quoted) and (guess.is_named or len(quoted) > 2)


def search(
    told: Description, dialect: str, error: str | None, out: Path
) -> tuple[Call | None, bool]:
    """The first call that shows the reported bug and True, or else the first that passes."""

    def check(call: Call) -> checking.Outcome:
        return checking.check(call, onnx_calls.code(call, dialect), has_signed_zeros(call))

    onnx_calls.warm_up()
    tried, passing, deadline = guesses(told), None, time.monotonic() + SECONDS
    for guess, outcome in zip(tried, outcomes([g.call for g in tried], check), strict=True):
        if is_reported(guess, outcome, error):
            return guess.call, True
        if is_reported(guess._replace(is_named=True), outcome, None) and not (out / ASIDE).exists():
            (out / ASIDE).write_text(f"{guess.call} is wrong")
        if outcome["status"] == checking.PASSED:
            passing = passing or guess.call
        if time.monotonic() > deadline:
            break
    return passing, False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operator")
    for name in ("dtype", "opset", "set", "word", "number", "values"):
        parser.add_argument(f"--{name}", action="append", default=[])
    parser.add_argument("--error", help="the reported error, if the report is not of a result")
    parser.add_argument("--frontend", choices=["relax", "relay"], default="relax")
    options = vars(parser.parse_args())
    reported, error = options.pop("frontend"), options.pop("error")
    dialect = reported if importlib.util.find_spec(f"tvm.{reported}") else "relax"
    out, probe = Path(os.environ.get("TRIAL_OUT", ".")), globals().get("__probe__")
    # Most of what is tried is not the bug, so the probes must not see it.
    with probe.unwatched() if probe else contextlib.nullcontext():
        call, fails = search(Description(**options), dialect, error, out)
        source = script_for(call, dialect) if call else ""
    if (
        fails and dialect != reported
    ):  # A bug of Relax's importer is not the one reported of Relay's.
        (out / ASIDE).write_text(f"{call} fails with Relax")
        sys.exit("This release has no Relay.")
    if not call:
        sys.exit(f"No {options['operator']} node that we could build from the report runs here.")
    (out / (FOUND if fails else GUESS)).write_text(source if fails else str(call))
    checking.execute(source, {})
    print(f"TVM agrees with the reference on {call}.")


if __name__ == "__main__":
    main()
