"""The C++ file behind a pass, a schedule primitive, an analysis or a part of a code generator."""

from functools import cache
from pathlib import Path

from packaging.version import Version


@cache
def _table() -> list[list[str]]:
    lines = Path(__file__).with_name("sources.txt").read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


def source_of(name: str, version: str, *, relay: bool = False) -> str | None:
    """None for a name that is unknown, or that two dialects share."""
    releases = {release for row in _table() for release in row[1].split(",")}
    older = [
        release for release in releases if Version(release).release <= Version(version).release
    ]
    nearest = max(older, key=Version, default=None)
    files = [
        file for file, known, *names in _table() if name in names and nearest in known.split(",")
    ]
    if len(files) > 1:
        files = [file for file in files if file.startswith("src/relay/") == relay]
    if Version(version).release >= (0, 27):
        files = [file.replace("src/arith/", "src/sym/") for file in files]
    return files[0] if len(files) == 1 else None
