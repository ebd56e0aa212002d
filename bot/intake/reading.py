"""The way from a Report to a Case."""

from pathlib import Path

from bot.downloads import Downloader
from bot.intake import drivers, templates
from bot.intake.attachments import MAX_TEXT, Attachments
from bot.intake.document import Document
from bot.intake.environment import script_target, stated_target, stated_version
from bot.intake.repairs import gaps, repair
from bot.intake.report import Report, parse_report
from bot.intake.scripts import assemble
from bot.intake.symptom import read_symptom
from bot.intake.text import decode, straighten, tidy
from bot.intake.triage import is_bug_report
from workers.model.case import Case

NOTHING_TO_RUN = (
    "The report has no script, module or ONNX model to run. "
    "Please post a script that shows the problem, best one that builds its model in code."
)


def read_report(report: Report, downloader: Downloader) -> Case:
    document = Document()
    for text in (report.body, *report.comments):
        document.read(text[:MAX_TEXT])
    return _read(report, document, Attachments(downloader))


def read_file(path: Path, downloader: Downloader) -> Case:
    text = decode(path.read_bytes()) or ""
    return read_report(parse_report(text), downloader)


def _read(report: Report, document: Document, attachments: Attachments) -> Case:
    title = straighten(tidy(report.title)).strip()
    attachments.gather(document.links)
    for name, file in list(attachments.files.items()):
        if name.endswith(".py") and (script := attachments.text(file)):
            document.read_script(script, name)
    prose = "\n".join(document.prose)
    text = straighten(tidy("\n".join([title, report.body, *report.comments])))
    symptom = read_symptom(title, prose, document.outputs)
    assembly = assemble(document.pieces)
    repaired = [repair(script, document.shell, attachments) for script in assembly.scripts]
    runnable = [r for r in repaired if not r.gaps]
    targets = (script_target(r.code, r.program.argv) for r in repaired)
    target = next(filter(None, targets), None) or stated_target(title, prose) or "llvm"
    programs = [r.program for r in runnable]
    missing = [*attachments.failures.values(), *attachments.missing]
    for r in repaired[:1]:
        missing += r.absent
    evidence = templates.Evidence(title, prose, text, symptom.kind, target)
    if not programs:
        missing += gaps([r.code for r in repaired] + [p.code for p in assembly.fragments])
        modules = drivers.pasted_modules(assembly.definitions, document.relay)
        programs += [drivers.drive(m, title, prose, target) for m in modules]
        programs += [templates.model_alone(m.name, evidence) for m in attachments.models()[:2]]
    renamed = {n for r in repaired for n in r.paths.renamed}
    if not is_bug_report(title, prose, symptom, bool(programs or document.pieces)):
        return Case(title=title, is_bug_report=False)
    return Case(
        title=title,
        programs=tuple(programs),
        files=tuple(
            f for n, f in attachments.files.items() if n not in renamed and not n.endswith(".py")
        ),
        symptom=symptom,
        reported_version=stated_version(text),
        reported_target=target,
        missing=tuple(missing or ([] if programs else [NOTHING_TO_RUN])),
    )
