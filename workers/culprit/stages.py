"""Names the part of TVM that a stack is in."""

import re

from repro_templates.formats import FORMATS
from workers.model.observation import Frame
from workers.reasons import Reason
from workers.reasons.culprit import PartOfTvm

# The first that fits any frame: an importer calls much else, and is still what failed.
_STAGES = (
    (r"/frontend/", PartOfTvm.ANY_IMPORTER),
    (r"script/parser|/parser/", PartOfTvm.PARSER),
    (r"script/printer", PartOfTvm.PRINTER),
    (r"tir/schedule/", PartOfTvm.SCHEDULE),
    (r"codegen|src/target/(llvm|source|spirv)/", PartOfTvm.CODE_GENERATOR),
    (r"compiled code|runtime/(relax_)?vm", PartOfTvm.RUNTIME),
    (r"/(arith|sym)/", PartOfTvm.ANALYZER),
)


def part_of(frames: tuple[Frame, ...]) -> PartOfTvm | None:
    places = "\n".join(f"{frame.file} {frame.function}" for frame in frames)
    return next((part for pattern, part in _STAGES if re.search(pattern, places)), None)


def stage_of(frames: tuple[Frame, ...], format: str | None = None) -> Reason | None:
    part = part_of(frames)
    return importer(format) if part == PartOfTvm.ANY_IMPORTER else part and part()


def importer(format: str | None) -> Reason:
    known = FORMATS.get(format or "")
    return PartOfTvm.IMPORTER(format=known.title) if known else PartOfTvm.ANY_IMPORTER()
