"""Names the part of TVM that a stack is in."""

import re

from repro_templates.formats import FORMATS
from workers.model.observation import Frame
from workers.reasons import Reason
from workers.reasons.culprit import Part

# The first that fits any frame: an importer calls much else, and is still what failed.
_STAGES = (
    (r"/frontend/", Part.ANY_IMPORTER),
    (r"script/parser|/parser/", Part.PARSER),
    (r"script/printer", Part.PRINTER),
    (r"tir/schedule/", Part.SCHEDULE),
    (r"codegen|src/target/(llvm|source|spirv)/", Part.CODE_GENERATOR),
    (r"compiled code|runtime/(relax_)?vm", Part.RUNTIME),
    (r"/(arith|sym)/", Part.ANALYZER),
)


def part_of(frames: tuple[Frame, ...]) -> Part | None:
    places = "\n".join(f"{frame.file} {frame.function}" for frame in frames)
    return next((part for pattern, part in _STAGES if re.search(pattern, places)), None)


def stage_of(frames: tuple[Frame, ...], format: str | None = None) -> Reason | None:
    part = part_of(frames)
    return importer(format) if part == Part.ANY_IMPORTER else part and part()


def importer(format: str | None) -> Reason:
    known = FORMATS.get(format or "")
    return Part.IMPORTER(format=known.title) if known else Part.ANY_IMPORTER()
