"""A row of the table of renames, and what the table says of one release."""

from dataclasses import dataclass
from typing import Literal

from packaging.version import Version


@dataclass(frozen=True)
class Rename:
    """It changes what a thing is called, never what a script does.

    `old` and `new` are written in one of three ways:

    - `tvm.a.b` is a dotted name, however a script imports it. The longest that fits applies.
    - `.name` is a method, an attribute or a keyword argument, on whatever object it stands.
    - `"tir.name"`, in its quotes, is the name of an operator, a pass or an option in a string.

    An empty `new` says that `old` is gone, so an unused import or a keyword of it is dropped.
    """

    since: str
    """The first release with the new name."""
    old: str
    new: str
    only: Literal["forward", "backward"] | None = None
    """For a pair in which one name exists on both sides."""


def moved(
    since: str, old: str, new: str, names: str, only: Literal["forward", "backward"] | None = None
) -> list[Rename]:
    """Names that went from one module to another."""
    return [Rename(since, f"{old}.{name}", f"{new}.{name}", only) for name in names.split()]


def removed(since: str, module: str, names: str) -> list[Rename]:
    return [Rename(since, f"{module}.{name}", "", "forward") for name in names.split()]


def has(version: str, since: str) -> bool:
    """Whether a release has what came with another. Its candidates and `dev` builds count as it."""
    return Version(Version(version).base_version) >= Version(since)
