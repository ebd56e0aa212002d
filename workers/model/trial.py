"""A Trial: one request to run one program on one Build."""

from pathlib import Path

from pydantic import JsonValue

from workers.model.case import Program
from workers.model.value import Value


class LocalBuild(Value):
    """A TVM that was built on this machine, as a sandbox is to see it."""

    python: Path | None = None
    """In place of the release's interpreter."""
    mounts: dict[str, Path] = {}
    env: dict[str, str] = {}
    modified: int = 0
    """When its files last changed, which tells one build in that place from the next."""


class Build(Value):
    """A TVM to run on: a release, or an operator's wheel, with Python files laid over it."""

    version: str
    """With `wheel`, the release nearest to it, whose dependencies and API it takes."""
    wheel: Path | None = None
    overlay: dict[str, str | None] = {}
    """Source by path, such as `tvm/relax/utils.py`. None removes the file."""
    local: LocalBuild | None = None


class Trial(Value):
    program: Program
    files: dict[str, bytes] = {}
    """Put in the working folder, over the Case's files."""
    seconds: float = 60
    seed: int = 0
    """Seeds the random numbers that the program leaves unseeded."""
    reference: bool = False
    """Compare what TVM computed with onnxruntime, or with the unoptimized module."""
    probes: dict[str, JsonValue] = {}
    """Further modules of `repro_templates.probes` to install, each with its options."""
    plain: bool = False
    """Run `python script.py` as a person would: a new interpreter, and no probe."""
    importers: dict[str, str | None] = {}
    """An overlay of TVM's importers alone. The trial imports them anew, and needs no new server."""
    second_opinion: bool = False
    """Where the reference objects, ask another. That is slow, and of use only at first."""
