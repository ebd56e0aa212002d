"""Applies the hunks of a diff to text, so that no path in a patch ever reaches a file system."""

from dataclasses import dataclass

from workers.history.edits import DoesNotApply, blob_hash


@dataclass(frozen=True)
class HunkSide:
    start: int
    lines: list[str]


@dataclass(frozen=True)
class FileDiff:
    """One file's part of a diff. Each pair holds the old side, then the new."""

    hunks: tuple[tuple[HunkSide, HunkSide], ...] = ()
    exists: tuple[bool, bool] = (True, True)
    blobs: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class Hunks:
    """An edit of which only the lines around it are known. A series gives several sections."""

    sections: tuple[FileDiff, ...]

    def made_to(self, path: str, text: str | None) -> str | None:
        for section in self.sections:
            if section.exists[0] != (text is not None):
                raise DoesNotApply(path)
            lines, shift = (text or "").split("\n"), 0
            for old, new in section.hunks:
                expected = old.start - bool(old.lines) + shift
                at = _find(lines, old.lines, expected)
                # With no line to go by, only the very file that it was made from will do.
                blind = text and not old.lines and not _is_blob(text, section.blobs[0])
                if at is None or blind:
                    raise DoesNotApply(path)
                lines[at : at + len(old.lines)] = new.lines
                shift += at - expected + len(new.lines) - len(old.lines)
            if section.hunks and not section.exists[1] and any(lines):
                raise DoesNotApply(path)  # The file that it deletes holds more than that.
            text = "\n".join(lines) if section.exists[1] else None
        return text

    def undone(self) -> "Hunks":
        return Hunks(
            tuple(
                FileDiff(tuple(h[::-1] for h in each.hunks), each.exists[::-1], each.blobs[::-1])
                for each in reversed(self.sections)
            )
        )

    def starts_from(self, text: str | None) -> bool:
        blob = self.sections[0].blobs[0]
        return text is None or not blob or _is_blob(text, blob)


def _is_blob(text: str, blob: str) -> bool:
    return bool(blob) and blob_hash(text.encode()).startswith(blob)


def _find(lines: list[str], wanted: list[str], expected: int) -> int | None:
    """Converters look alike, so a hunk that has moved must fit in one place only."""
    if expected >= 0 and lines[expected : expected + len(wanted)] == wanted:
        return expected
    starts = (n for n, line in enumerate(lines) if wanted and line == wanted[0])
    places = [n for n in starts if lines[n : n + len(wanted)] == wanted]
    return places[0] if len(places) == 1 else None
