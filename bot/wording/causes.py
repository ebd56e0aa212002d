"""The guilty pass, where the bug is, and what it depends on."""

import difflib
from collections.abc import Sequence

from bot.wording.verdicts import listed
from workers.model.diagnosis import Condition, Diagnosis, Location
from workers.model.findings import Culprit
from workers.sentences import quoted

_MOST_LINES_TO_COMPARE = 2000
_MOST_CONDITIONS = 3


def culprit(found: Culprit) -> str:
    if found.pass_name:
        return f"The guilty {kind_of_step(found)} is `{found.pass_name}`."
    return f"It goes wrong in {found.stage}." if found.stage else ""


def kind_of_step(found: Culprit) -> str:
    return "schedule primitive" if found.is_primitive else "pass"


def guilt(found: Culprit) -> str:
    return f"Found on {found.version}. {found.evidence}"


def module_diff(found: Culprit) -> str:
    """Empty where the pass left no module, or where comparing would take too long."""
    before, after = found.before.splitlines(), found.after.splitlines()
    if not before or not after or len(before) + len(after) > _MOST_LINES_TO_COMPARE:
        return ""
    return "\n".join(difflib.unified_diff(before, after, "before", "after", lineterm=""))


def place(location: Location, *, short: bool = False) -> str:
    """Such as `Pool._impl_v1` in `onnx_frontend.py:4414`."""
    file = location.file.rpartition("/")[2] if short else location.file
    file += f":{location.line}" if file and location.line else ""
    return " in ".join(map(quoted, filter(None, (location.function, file))))


def node(diagnosis: Diagnosis) -> str:
    return f"The node in the reported model is {quoted(diagnosis.node)}." if diagnosis.node else ""


def dependence(conditions: Sequence[Condition]) -> str:
    """Only what was run: the changes that make the failure go, then a few that do not."""
    flips = [condition for condition in conditions if condition.passes]
    deciding = [
        f"{quoted(flip.what)} (fails with {listed(map(quoted, flip.fails))}, "
        f"passes with {listed(map(quoted, flip.passes))})"
        for flip in flips[:_MOST_CONDITIONS]
    ]
    others = [*dict.fromkeys(c.what for c in conditions if c.what not in {f.what for f in flips})]
    idle = listed(map(quoted, others[:_MOST_CONDITIONS]))
    sentences = [
        f"It depends on {' and on '.join(deciding)}." if deciding else "",
        f"Our changes to {idle} made no difference." if idle else "",
    ]
    return " ".join(filter(None, sentences))


def workaround(diagnosis: Diagnosis) -> str:
    if not diagnosis.workarounds:
        return ""
    advice = listed(diagnosis.workarounds)
    return f"{advice}. With that, the reported case passes on {diagnosis.version}."
