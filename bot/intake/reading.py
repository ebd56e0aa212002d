"""The way from a Report, or a file, to a Case."""

from pathlib import Path, PurePosixPath

from bot.downloads import Downloader
from bot.downloads.archives import safe_name
from bot.intake.assembly import templates
from bot.intake.assembly.attachments import MAX_TEXT, Attachments
from bot.intake.assembly.paths import named_files
from bot.intake.assembly.programs import Plan
from bot.intake.claims.environment import calls_it_a_regression, stated_target, stated_version
from bot.intake.claims.symptom import read_symptom
from bot.intake.claims.triage import is_bug_report
from bot.intake.text.characters import decode, quoted, straighten, tidy
from bot.intake.text.document import Document
from bot.intake.text.report import Report, parse_report
from bot.intake.text.transcripts import notebook_as_markdown
from repro_templates.formats import FORMATS, by_suffix
from workers.errors import BadInput
from workers.model.case import Case, CaseFile, Symptom
from workers.reasons.intake import Missing

_MAX_ATTACHED_TEXTS = 20


def read_report(report: Report, downloader: Downloader) -> Case:
    document, attachments = _read([report.body, *report.comments], downloader)
    if report.replacement:
        _replace(document, attachments, report.replacement)
    title = straighten(tidy(report.title)).strip()
    text = straighten(tidy("\n".join([title, report.body, *report.comments])[:MAX_TEXT]))
    prose = "\n".join(document.prose)
    symptom = read_symptom(
        title, prose, document.outputs, document.printed_modules() + document.generated
    )
    case = _case(title, text, symptom, document, attachments).but(link=report.link)
    has_case = bool(case.programs or document.pieces or attachments.failures or case.readings)
    if report.replacement or is_bug_report(title, prose, symptom, has_case):
        return case
    if case.programs and (document.pieces or attachments.files or symptom.kind):
        return case.but(is_bug_report=False, readings=())
    return Case(title=title, is_bug_report=False)


def read_file(path: Path, downloader: Downloader) -> Case:
    """A saved report; or a script, notebook or model alone, which claims whatever it shows."""
    suffix = path.suffix.lower()
    if suffix not in (".md", ".markdown", ".txt", ".py", ".ipynb") and not by_suffix(suffix):
        models = ", ".join(format.suffix for format in FORMATS.values())
        kinds = f"a report (.md, .txt), a script (.py, .ipynb) or a model ({models})"
        raise BadInput(f"{path} is not {kinds}.")
    if not path.is_file():
        raise BadInput(f"{path} is not a file.")
    if suffix in (".md", ".markdown", ".txt"):
        return read_report(parse_report(_text_of(path)), downloader)
    document, attachments = Document(), Attachments(downloader)
    if by_suffix(suffix):
        _add_local(path, path.name, attachments)
    elif suffix == ".py":
        document.read_script(_text_of(path), path.name)
    elif notebook := notebook_as_markdown(_text_of(path)):
        document.read(notebook)
    else:
        raise BadInput(f"{path} is not a Jupyter notebook.")
    # The person who names the file on their own machine means the files beside it too.
    for piece in document.pieces:
        for name in named_files(piece.code):
            _add_local(path.parent / name, name, attachments)
    for model in attachments.models():
        for location in attachments.external_data(model):
            name = str(PurePosixPath(model.name).parent / location)
            _add_local(path.parent / name, name, attachments)
    attachments.gather(document.links)
    return _case(path.name, "", Symptom(), document, attachments)


def _case(
    title: str, text: str, symptom: Symptom, document: Document, attachments: Attachments
) -> Case:
    prose = "\n".join(document.prose)
    target = stated_target(title, prose) or "llvm"
    error = next(iter(symptom.messages), symptom.error_type or "")
    evidence = templates.ReportFacts(title, prose, text, symptom.kind, target, error)
    plan = Plan(document, attachments, evidence, symptom)
    plan.make()
    missing = [*plan.dead_links(), *attachments.missing, *plan.missing]
    return Case(
        title=title,
        programs=tuple(plan.programs),
        files=tuple(attachments.files.values()),
        symptom=symptom,
        reported_version=stated_version(text),
        called_regression=calls_it_a_regression(f"{title}\n\n{prose}"),
        reported_target=plan.target or target,
        missing=tuple(dict.fromkeys(missing)),
        readings=tuple(templates.readings(evidence)),
    )


def _read(texts: list[str], downloader: Downloader) -> tuple[Document, Attachments]:
    document, attachments = Document(), Attachments(downloader)
    for text in texts:
        document.read(text[:MAX_TEXT])
    attachments.gather(document.links, document.shell.saved_as)
    linked = set(document.links)
    readable = (".py", ".ipynb", ".txt", ".log", ".md", ".relay", ".sh", "download")
    files = [file for name, file in attachments.files.items() if name.endswith(readable)]
    for file in files[:_MAX_ATTACHED_TEXTS]:
        _read_attached(file, document, attachments)
    attachments.gather(url for url in document.links if url not in linked)
    return document, attachments


def _read_attached(file: CaseFile, document: Document, attachments: Attachments) -> None:
    text = attachments.text(file)
    if text and file.name.endswith(".ipynb"):
        text = notebook_as_markdown(text)
    if text is None:
        if file.name.endswith((".py", ".ipynb")):
            attachments.missing.append(
                Missing.UNREADABLE_CODE(file=quoted(file.name), megabytes=MAX_TEXT >> 20)
            )
    elif file.name.endswith(".py"):
        document.read_script(text, file.name)
    elif file.name.endswith((".ipynb", ".md")):
        document.read(text)
    else:
        document.read(f"``````\n{text}\n``````")


def _replace(document: Document, attachments: Attachments, replacement: str) -> None:
    """The symptom stays the report's. Code and models are the replacement's, if it has any."""
    new, came = _read([replacement], attachments.downloader)
    if new.pieces or new.relay:
        document.pieces, document.relay, document.shell = new.pieces, new.relay, new.shell
    if came.models() or came.failures:
        for model in attachments.models():
            del attachments.files[model.name]
    if came.files or came.failures or new.pieces:
        attachments.failures, attachments.missing = came.failures, came.missing
    attachments.files |= came.files


def _text_of(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT:
        raise BadInput(f"{path} is larger than the limit of {MAX_TEXT >> 20} MB for text.")
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error
    if text is None:
        raise BadInput(f"{path} is not text in UTF-8. Save it as UTF-8.")
    return text


def _add_local(path: Path, name: str, attachments: Attachments) -> None:
    if safe_name(name) and path.is_file():
        attachments.place(CaseFile(name=name, blob=attachments.downloader.blobs.put(path)), name)
