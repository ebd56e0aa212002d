"""Make a reporter's script runnable where that is safe, and name what it still lacks."""

import ast
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.downloads.hosts import file_name
from bot.intake.assembly.attachments import Attachments
from bot.intake.assembly.imports import add_imports, import_for
from bot.intake.assembly.paths import Paths
from bot.intake.text.characters import listed, quoted
from bot.intake.text.code import Code
from bot.intake.text.document import Piece
from bot.intake.text.transcripts import Shell
from workers.model.case import Program
from workers.reasons import Reason, joined, pronoun
from workers.reasons.intake import Missing, Repair
from workers.source.nodes import dotted, strings


@dataclass(frozen=True)
class Repaired:
    program: Program
    code: Code
    paths: Paths
    gaps: list[str]
    """Sentences about the code that was left out."""
    absent: list[str]
    """Sentences about the files that did not come."""


def repair(script: Piece, shell: Shell, attachments: Attachments) -> Repaired:
    code, imported = add_imports(script.code)
    paths = Paths(attachments)
    code = paths.repair(code)
    argv = tuple(
        _resolve(word, paths) for word in _arguments(script.name, code, shell, attachments)
    )
    changes = [*script.changes, *imported, *paths.changes]
    if argv:
        changes.append(Repair.ARGUMENTS(arguments=quoted(" ".join(argv))))
    program = Program(
        source=code.source,
        argv=argv,
        env=shell.env,
        description=script.description,
        changes=tuple(dict.fromkeys(changes)),
    )
    return Repaired(program, code, paths, gaps([code]), _absent(paths.absent, attachments))


def gaps(codes: list[Code]) -> list[str]:
    """Sentences that name the undefined names, the placeholders and the syntax errors."""
    defined = {name for code in codes for name in code.defined - set(code.undefined)}
    names = [name for code in codes for name in code.undefined if name not in defined]
    undefined = [name for name in dict.fromkeys(names) if import_for(name, "") is None]
    local = {
        n.id
        for c in codes
        for n in c.nodes
        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    undefined = [name for name in undefined if name not in local] or undefined
    placeholders = list(dict.fromkeys(text for code in codes for text in code.placeholders))
    sentences: list[str] = []
    if "metadata" in undefined:
        undefined.remove("metadata")
        sentences.append(Missing.CONSTANTS())
    faults = []
    if undefined:
        faults.append(Missing.DEFINITIONS(names=listed(undefined), them=pronoun(len(undefined))))
    if placeholders:
        faults.append(Missing.PLACEHOLDERS(placeholders=listed(placeholders)))
    elif broken := next((code for code in codes if not code.parses), None):
        faults.append(_syntax_error(broken.source))
    if faults:
        sentences += [*faults[:-1], joined(faults[-1], Missing.SEND_WHOLE_SCRIPT())]
    return sentences


def _syntax_error(source: str) -> Reason:
    try:
        ast.parse(source)
    except SyntaxError as error:
        if not error.text:
            return Missing.INVALID_PYTHON()
        return Missing.INVALID_PYTHON_AT(error=quoted(error.msg), line=quoted(error.text))
    except (ValueError, RecursionError, MemoryError):
        pass
    return Missing.NESTED_TOO_DEEPLY()


def _arguments(name: str, code: Code, shell: Shell, attachments: Attachments) -> list[str]:
    if not re.search(r"\b(argv|argparse|click|typer|fire)\b", code.source):
        return []
    runs = [run for run in shell.runs if PurePosixPath(run[0]).name == name] or shell.runs
    if arguments := next((run[1:] for run in runs if run[1:]), None):
        return arguments
    # No command is shown, but the one thing asked for can only be the one model that came.
    if len(models := attachments.models()) != 1:
        return []
    if re.findall(r"\bargv\[(\d+)\]", code.source) in (["1"], ["1", "1"]):
        return [models[0].name]
    required = [option for call in code.calls if (option := _required_option(call))]
    if len(required) == 1 and re.search("model|onnx|path|file|input", required[0]):
        return [*filter(lambda option: option.startswith("-"), required), models[0].name]
    return []


def _required_option(call: ast.Call) -> str | None:
    if not dotted(call).endswith("add_argument"):
        return None
    option = max(
        (text for argument in call.args for text in strings(argument)), key=len, default=""
    )
    keywords = {keyword.arg for keyword in call.keywords}
    positional = not option.startswith("-") and "nargs" not in keywords
    return option if positional or "required" in keywords else None


def _resolve(word: str, paths: Paths) -> str:
    option, equals, value = word.rpartition("=")
    return option + equals + (paths.argument(value) if "." in value else value)


def _absent(names: list[str], attachments: Attachments) -> list[str]:
    # A dead link to such a file has its own sentence.
    explained = {PurePosixPath(file_name(url) or url).suffix for url in attachments.failures}
    names = [name for name in dict.fromkeys(names) if PurePosixPath(name).suffix not in explained]
    return [Missing.FILES(files=listed(names), them=pronoun(len(names)))] if names else []
