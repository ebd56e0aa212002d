"""Where an importer lists its converters. That is the place to add an operator that it lacks."""

import re
from collections.abc import Iterator

from workers.history.scopes import scopes_at
from workers.judge.failures import is_unimplemented
from workers.locate.failing_case import FailingCase
from workers.locate.traces import Origins
from workers.model.diagnosis import Location
from workers.reasons import quoted
from workers.reasons.locate import Known

_TABLE = re.compile(r"^ *(?:def (_get|create)_convert_map\(|self\.convert_map = \{$)", re.MULTILINE)
_SHARED_BY_TORCH = "base_fx_graph_translator.py"
_IMPORTER = re.compile(r"python/tvm/rela[xy]/frontend/[\w/]+\.py")


def converter_table(case: FailingCase) -> Iterator[Location]:
    """Nothing, unless the failure is an importer's saying that it lacks an operator."""
    signature = case.failing.signature
    if not signature or not is_unimplemented(signature):
        return
    yield from _table_beside(case, signature.place.partition(":")[0], Known.TABLE())


def table_of_shared_converter(case: FailingCase, origins: Origins) -> Iterator[Location]:
    """A converter that serves many operators may just be the wrong one for this one."""
    if (work := origins.of_node(origins.failing)) and "<locals>" in work.place.function:
        yield from _table_beside(
            case, work.place.file, Known.SHARED(operator=quoted(work.operator))
        )


def _table_beside(case: FailingCase, file: str, evidence: str) -> Iterator[Location]:
    is_exported = "from_exported_program" in case.original.program.source
    own = "exported_program_translator.py" if is_exported else "fx_translator.py"
    file = file.replace(_SHARED_BY_TORCH, own)
    path = case.lab.environments.ensure(case.version).site_packages / file.removeprefix("python/")
    if _IMPORTER.fullmatch(file) and path.is_file():
        source = path.read_text(errors="replace")
        if table := _TABLE.search(source):
            line = source.count("\n", 0, table.start()) + 1
            function = min(scopes_at(source, [line]), default=None)
            yield Location(file=file, function=function, line=line, evidence=evidence)
