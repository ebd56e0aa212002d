"""What the bot remembers of a thread. It is kept on the second line of the bot's own comment."""

import re
from contextlib import suppress

from pydantic import ValidationError

from bot.github.values import OWN_PREFIX
from workers.model.findings import Verdict
from workers.model.value import Value

_OPENING = f"{OWN_PREFIX} state "
_LINE = re.compile(rf"\A(.*\n){_OPENING}(.*) -->\r?\n")


class State(Value):
    muted: bool = False
    retracted: bool = False
    handled: int = 0
    """The id of the last command that was obeyed. A reply may be deleted, and this stays."""

    subject: str = ""
    """What the last result was for: the digest of the report, or the head of a pull request."""
    fingerprint: str = ""
    """That of the reporter's own Case."""
    verdict: Verdict | None = None
    bugs: dict[Verdict, int] = {}
    """How many of the report's bugs have each verdict."""
    status: str | None = None
    """What its label says."""
    releases: tuple[str, ...] = ()
    """The default matrix at the time of the last result."""

    script_from: int | None = None
    """The id of the `/repro` command that replaced the reporter's script or model."""
    versions: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    """The options of the last `/repro` command."""

    @property
    def line(self) -> str:
        fields = self.model_dump_json(exclude_defaults=True).replace(">", r"\u003e")
        return f"{_OPENING}{fields} -->\n"


def state_in(body: str) -> State:
    """A comment that the service wrote, or that someone has edited, may have none."""
    if found := _LINE.match(body):
        with suppress(ValidationError):
            return State.model_validate_json(found[2])
    return State()


def with_state(body: str, state: State) -> str:
    marker, _, rest = _LINE.sub(r"\1", body).partition("\n")
    return f"{marker}\n{state.line}{rest}"
