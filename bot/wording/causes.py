"""The guilty pass, where the bug is, and what it depends on."""

import difflib
from collections.abc import Sequence

from workers.model.diagnosis import Condition, Diagnosis, Location
from workers.model.findings import Culprit
from workers.reasons import joined, quoted, series
from workers.reasons.evidence import Located

_MOST_LINES_TO_COMPARE = 2000
_MOST_CONDITIONS = 3


def culprit(found: Culprit) -> str:
    if found.pass_name:
        return Located.GUILTY_STEP(kind=kind_of_step(found), name=found.pass_name)
    return Located.GUILTY_PART(part=found.stage) if found.stage else ""


def kind_of_step(found: Culprit) -> str:
    return Located.PRIMITIVE() if found.is_primitive else Located.PASS()


def guilt(found: Culprit) -> str:
    return Located.FOUND_ON(version=found.version, evidence=found.evidence)


def module_diff(found: Culprit) -> str:
    """What the pass changed. Empty if a module is missing or too long to compare."""
    before, after = found.before.splitlines(), found.after.splitlines()
    if not before or not after or len(before) + len(after) > _MOST_LINES_TO_COMPARE:
        return ""
    return "\n".join(difflib.unified_diff(before, after, "before", "after", lineterm=""))


def place(location: Location, *, short: bool = False, as_code: bool = True) -> str:
    """Such as `Pool._impl_v1` in `onnx_frontend.py:4414`."""
    file = location.file.rpartition("/")[2] if short else location.file
    file += f":{location.line}" if file and location.line else ""
    known = [quoted(name) if as_code else name for name in (location.function, file) if name]
    return Located.PLACE(function=known[0], file=known[1]) if known[1:] else "".join(known)


def node(diagnosis: Diagnosis) -> str:
    return Located.NODE(node=quoted(diagnosis.node)) if diagnosis.node else ""


def dependence(conditions: Sequence[Condition]) -> str:
    """Names the variants that made the failure go, and then a few that did not."""
    flips = [condition for condition in conditions if condition.passes]
    deciding = [
        Located.CONDITION(what=quoted(flip.what), fails=_any(flip.fails), passes=_any(flip.passes))
        for flip in flips[:_MOST_CONDITIONS]
    ]
    others = [*dict.fromkeys(c.what for c in conditions if c.what not in {f.what for f in flips})]
    return joined(
        Located.DEPENDS(conditions=" and on ".join(deciding)) if deciding else "",
        Located.INDEPENDENT(things=_any(others[:_MOST_CONDITIONS])) if others else "",
    )


def _any(values: Sequence[str]) -> str:
    return series(map(quoted, values), "or")


def workaround(diagnosis: Diagnosis) -> str:
    if not diagnosis.workarounds:
        return ""
    return Located.WORKAROUND(advice=series(diagnosis.workarounds, "or"), version=diagnosis.version)
