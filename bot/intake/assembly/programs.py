"""Decide what to run: the reporter's scripts, a driver around pasted IR, or a template."""

import ast
import re
import sys
from dataclasses import dataclass, field

from bot.downloads.hosts import MODEL_SUFFIXES, file_name
from bot.intake.assembly import completion, drivers, templates
from bot.intake.assembly.attachments import Attachments
from bot.intake.assembly.imports import add_imports, import_for
from bot.intake.assembly.placeholders import up_to_placeholders
from bot.intake.assembly.printed_ir import with_ir_checks
from bot.intake.assembly.repairs import Repaired, gaps, repair
from bot.intake.assembly.scripts import MAX_SCRIPTS, Assembly, assemble, uses_tvm
from bot.intake.assembly.templates import ReportFacts
from bot.intake.claims.environment import script_target
from bot.intake.text.code import Code
from bot.intake.text.document import Document, Piece
from workers.model.case import CaseFile, Program, Symptom
from workers.reasons.intake import Missing

MAX_MODELS = 2
_SUFFIXES = "|".join(map(re.escape, MODEL_SUFFIXES))
_OPENS = re.compile(rf"load|open\(|read|argv|argparse|({_SUFFIXES})[\"']")


@dataclass
class Plan:
    document: Document
    attachments: Attachments
    evidence: ReportFacts
    symptom: Symptom
    programs: list[Program] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    target: str | None = None
    """As a script names it."""

    def make(self) -> None:
        assembly = assemble(self.document.pieces)
        if not assembly.scripts and (
            steps := completion.steps_in_prose(assembly.definitions, self.evidence.prose)
        ):
            assembly = assemble([*self.document.pieces, steps])
        scripts = self._repair(assembly)
        runnable = [script for script in scripts if self._can_run(script)]
        targets = (
            script_target(script.code, script.program.argv) for script in runnable or scripts
        )
        self.target = next(targets, None)
        self.programs = [script.program for script in runnable]
        fragments = [piece.code for piece in assembly.fragments]
        if runnable:
            first = runnable[0]
            self.missing += gaps([first.code, *fragments]) + first.absent
            if first.absent or first.gaps or self._imports_strangers(first.code):
                self._try_models()
                self._try_modules(assembly)
            else:
                self._try_claim()
                self._try_printed_ir(first.program)
        elif not (self._try_modules(assembly) or self._try_models() or self._try_builder(assembly)):
            unusable = [script.code for script in scripts[:1]] + fragments
            unusable = unusable or [piece.code for piece in assembly.definitions]
            self.missing += gaps(unusable) + [s for script in scripts[:1] for s in script.absent]
            self.programs = templates.for_words_alone(self.evidence)
        else:
            self.missing += gaps([s.code for s in scripts[:1]] + fragments)
        if not runnable:
            self._try_up_to_placeholders(assembly)
        if not self.programs and not self.missing and not self.attachments.failures:
            self.missing.append(Missing.NOTHING_TO_RUN())

    def dead_links(self) -> list[str]:
        """But for models that a script which opens no file cannot need."""
        sources = [program.source for program in self.programs if program.origin == "report"]
        whole = sources and not self.missing and not _OPENS.search(sources[0])
        return [
            sentence
            for url, sentence in self.attachments.failures.items()
            if not (whole and file_name(url).endswith(MODEL_SUFFIXES))
        ]

    def _repair(self, assembly: Assembly) -> list[Repaired]:
        for module in assembly.modules:
            if not any(name.endswith(f"/{module.name}") for name in self.attachments.files):
                self._add_file(module.name, add_imports(module.code)[0].source)
        pieces = [each for piece in assembly.scripts for each in _with_calls(piece)]
        for piece in [] if pieces else assembly.definitions:
            pieces += completion.call_each_function(piece)
        pieces = pieces[:MAX_SCRIPTS]
        if pasted := drivers.pasted_modules(assembly.definitions, self.document.relay):
            pieces = [completion.supply_module(piece, pasted[0]) for piece in pieces]
        if pieces and (changed := completion.with_changed_line(pieces[0], self.document.pieces)):
            pieces = [*pieces[: MAX_SCRIPTS - 1], changed]
        scripts = [repair(piece, self.document.shell, self.attachments) for piece in pieces]
        opened = {name for script in scripts for name in script.paths.opened}
        replaced = {name for script in scripts for name in script.paths.renamed}
        replaced |= {piece.name for piece in pieces} - {module.name for module in assembly.modules}
        for name in replaced - opened:
            self.attachments.files.pop(name, None)
        return scripts

    def _can_run(self, script: Repaired) -> bool:
        """It runs as far as it goes. A placeholder, though, could itself make TVM fail."""
        code = script.code
        return code.parses and not code.placeholders and "metadata" not in code.undefined

    def _imports_strangers(self, code: Code) -> bool:
        supplied = {re.split(r"[/.]", name)[0] for name in self.attachments.files}
        others = code.imports - supplied - sys.stdlib_module_names
        return any(import_for(name, "") is None for name in others)

    def _try_modules(self, assembly: Assembly) -> bool:
        evidence = self.evidence
        for module in drivers.pasted_modules(assembly.definitions, self.document.relay):
            code, _ = add_imports(Code(module.source))
            if lacking := gaps([code]) or drivers.relay_gaps(module):
                self.missing += lacking
                continue
            args = (module, evidence.title, evidence.prose, evidence.target)
            program, lacking = drivers.drive(*args)
            self.missing += lacking or drivers.unchecked(self.symptom.kind)
            self.programs.append(program)
            if (
                not evidence.fails_silently
                and (compiling := drivers.drive(*args, True)[0]) != program
            ):
                self.programs.append(compiling)
            if checks := templates.further_checks("module.py", module.dialect, evidence):
                self._add_file("module.py", code.source)
                self.programs += checks
        return bool(self.programs)

    def _try_models(self) -> bool:
        models = self.attachments.models()[:MAX_MODELS]
        self.programs += [templates.for_model(model.name, self.evidence) for model in models]
        self._try_claim()
        return bool(models)

    def _try_claim(self) -> None:
        """A claim about a pass can be checked on the model even if the script does not fit it."""
        for model in self.attachments.models()[:1]:
            frontend = self.evidence.frontend
            self.programs += templates.further_checks(model.name, frontend, self.evidence)

    def _try_printed_ir(self, script: Program) -> None:
        if self.evidence.fails_silently and (checking := with_ir_checks(script)):
            self.programs.append(checking)

    def _try_up_to_placeholders(self, assembly: Assembly) -> None:
        pieces = (up_to_placeholders(piece) for piece in [*assembly.scripts, *assembly.fragments])
        if piece := next(filter(None, pieces), None):
            script = repair(piece, self.document.shell, self.attachments)
            self.programs[:0] = [script.program] if self._can_run(script) else []

    def _try_builder(self, assembly: Assembly) -> bool:
        for piece, model in filter(None, map(completion.saving_its_model, assembly.without_tvm)):
            builder = repair(piece, self.document.shell, self.attachments)
            if not builder.gaps and not builder.absent:
                self.programs.append(templates.after_builder(builder.program, model, self.evidence))
                return True
        return False

    def _add_file(self, name: str, text: str) -> None:
        blob = self.attachments.downloader.blobs.put(text.encode())
        self.attachments.place(CaseFile(name=name, blob=blob), name)


def _with_calls(script: Piece) -> list[Piece]:
    """A script that calls none of its functions may still show the bug as it stands."""
    called = completion.call_each_function(script)
    outside = (node for node in script.code.tree.body if not isinstance(node, ast.FunctionDef))
    stands_alone = not called or uses_tvm(Code("\n".join(map(ast.unparse, outside))))
    return [script, *called] if stands_alone else called
