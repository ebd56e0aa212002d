"""Where in TVM a bug is, and what it depends on."""

from workers.model.value import Value
from workers.reasons import Sentence

MOST_LOCATIONS = 3


class Location(Value):
    file: str
    """From the root of TVM's repository."""
    function: str | None = None
    line: int | None = None
    evidence: Sentence = ""


class Condition(Value):
    """One thing that was varied, with each value that was run. The case's own value comes first."""

    what: str
    fails: tuple[str, ...]
    passes: tuple[str, ...] = ()


class Diagnosis(Value):
    version: str
    """The release that the files and lines are of."""
    locations: tuple[Location, ...] = ()
    """Likeliest first."""
    node: str = ""
    """The name of the node, in the reporter's own model, that the first location converts."""
    stack: tuple[Location, ...] = ()
    """Of a crash or a hang, innermost first. A frame whose file is unknown has an empty one."""
    conditions: tuple[Condition, ...] = ()
    workarounds: tuple[Sentence, ...] = ()
    """Each was verified on the reporter's own program."""
    trials: int = 0
