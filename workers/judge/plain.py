"""Judges a run with plain Python, which has no probes, by what it printed."""

import re

from repro_templates.probes import frames
from workers.judge import strict
from workers.judge.rules import judge
from workers.model.case import Kind
from workers.model.judgement import Expectation, Outcome, Signature
from workers.model.observation import Frame, Observation, Raised

# The first line after the frames names the class, whatever that is called.
_TRACEBACK = re.compile(
    r"Traceback \(most recent call last\):\n((?:[ \t].*\n|\n)*+)(?:[\w.<>]+\.)?(\w+)(?:: ?|$)", re.M
)
# pytest's report, TVM's log, or the next traceback of a chain.
_END_OF_MESSAGE = re.compile(
    r"\n(?:[-=_]{3,} .* [-=_]{3,}$|\[\d\d:\d\d:\d\d\] |\n?(?:During handling|The above exception))",
    re.M,
)
_KEPT_TRACEBACKS = 8


def fails_alike(plain: Observation, probed: Observation, signature: Signature) -> bool:
    """Whether the plain run ends in the failure that a probed run of that program showed."""
    # The sandbox's memory limit does not exist on the machine of whoever runs the script.
    if plain.ending == "limit" and signature.kind != Kind.HANG:
        return False
    if signature.kind == Kind.WRONG_RESULT and (error := strict.ending_error(probed)):
        # With no probe to compare values, it shows only as the check in which it ends.
        ended = Observation(ending="exit", status=1, used_tvm=True, raised=(error.but(flaw=None),))
        signature = judge(ended, Expectation()).signature or signature
    judgement = judge(as_if_probed(plain, probed), Expectation(signatures=(signature,)))
    return judgement.outcome == Outcome.REPRODUCED


def fails_check(plain: Observation, message: str) -> bool:
    """Whether the run ends in an `assert` with this message."""
    ended = plain.ending == "exit" and plain.status == 1
    return ended and f"AssertionError: {message}" in plain.stdout + plain.stderr


def succeeds(plain: Observation) -> bool:
    return plain.ending == "exit" and plain.status == 0


def as_if_probed(plain: Observation, probed: Observation) -> Observation:
    """`probed` is of the same program. It stands in for what no output shows, such as a stack."""
    seen = plain.but(used_tvm=probed.used_tvm, compiled=probed.compiled, executed=probed.executed)
    if plain.ending != "exit":
        return seen.but(stack=probed.stack)
    if plain.status != 1:
        return seen
    if any(map(frames.WATCHDOG.search, (plain.stderr, plain.stdout))):
        return seen.but(ending="timeout", stack=probed.stack)
    checks = {raised.type for raised in probed.raised if raised.assertion}
    errors = _errors(plain.stdout, checks) + _errors(plain.stderr, checks)
    return seen.but(raised=(*errors[:-1], *(last.but(caught=False) for last in errors[-1:])))


def _errors(output: str, checks: set[str]) -> list[Raised]:
    errors = []
    for found in list(_TRACEBACK.finditer(output))[-_KEPT_TRACEBACKS:]:
        stack = tuple(Frame(**frame) for frame in frames.as_json(frames.printed(found[1])))
        message = _END_OF_MESSAGE.split(output[found.end() :], maxsplit=1)[0]
        errors.append(
            Raised(
                type=found[2],
                message=frames.SCHEDULE_DUMP.sub("", message).rstrip("\n"),
                caught=True,
                # Up to 0.21, native frames are printed in a traceback of their own.
                in_tvm=found[2] not in checks and (bool(stack) or "tvm::" in found[1]),
                assertion=found[2] in checks,
                frames=stack,
            )
        )
    return errors
