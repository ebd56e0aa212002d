"""Builds as people read of them: with a label, and in pairs that differ by one change."""

import hashlib
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from workers.model.trial import Build


@dataclass(frozen=True)
class NamedBuild:
    label: str
    """Such as `0.26.0`, or `a50ab73 reverted on 0.26.0`."""
    build: Build

    @cached_property
    def overlay_digest(self) -> bytes:
        """Kept, since an overlay can be megabytes long."""
        return hashlib.sha256(self.build.model_dump_json(include={"overlay"}).encode()).digest()


def bare(version: str) -> NamedBuild:
    """A release as it was published."""
    return NamedBuild(version, Build(version=version))


class Fit(Enum):
    """Whether a release is the code that a change was written for."""

    EXACT = auto()
    UNKNOWN = auto()
    """The patch fits the files that it edits, but does not say which commit it starts from."""
    OTHER = auto()


@dataclass(frozen=True)
class Pair:
    without: NamedBuild
    having: NamedBuild
    fit: Fit = Fit.OTHER
    partial: bool = False
    """A part of the change is not in `having`, so a failure there proves nothing."""

    @property
    def version(self) -> str:
        return self.without.build.version

    @property
    def sides(self) -> tuple[NamedBuild, NamedBuild]:
        return self.without, self.having
