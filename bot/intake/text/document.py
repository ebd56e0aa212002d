"""Sort what a reporter wrote into prose, Python, Relay text, commands and output."""

import re
import textwrap
from dataclasses import dataclass, field

from bot.intake.text import markdown, transcripts, unfenced
from bot.intake.text.characters import straighten, tidy
from bot.intake.text.code import Code
from bot.intake.text.pasting import as_python
from workers.reasons.intake import Described, Repair

_PYTHON_TAGS = ("python", "py", "python3", "py3", "ipython", "pycon")
_SHELL_TAGS = ("bash", "sh", "shell", "zsh", "console")
_OTHER_CODE_TAGS = ("c", "cc", "cpp", "c++", "cuda", "cu", "cmake", "diff", "patch", "rust", "java")
_GENERATED_TAGS = ("c", "cc", "cpp", "c++", "cuda", "cu")
_HEADING = re.compile(
    r"#{2,6} +(.*)|\*\*([^*]{3,40})\*\*:?$|((?:Expected|Actual|Observed)\b[\w ]{0,12}):.*"
    r"|(Environment|Steps to reproduce|Triage|(?:Expected|Actual) behaviou?r):?$",
    re.IGNORECASE,
)
_BOILERPLATE = re.compile(
    r"Thanks for (participating in|contributing to) |Issues that are inactive"
    r"|What you were expecting"
    r"|What actually happened|Any environment details|Preferably a minimal|Please refer to the list"
)
_RELAY = re.compile(r"^ *(#\[version = |def @\w+[(\[]|fn ?\(%)", re.MULTILINE)
_LOG = re.compile(
    r"^ *(Traceback \(most|File \".*\", line \d|E {3}|[\w.]*Error\b ?:|error: )", re.M
)
_UNDERLINE = re.compile(r"^ *\^{3,}$", re.MULTILINE)
_FILE_NAME = re.compile(r"(?<![\w./-])([\w-]{1,80}\.py)\b")
_URL = re.compile(
    r"https?://(?:[^\s<>\"'`()\[\]\\|\u3000-\u303f\uff00-\uffef]|\([\w%. -]{1,20}\))+"
)


@dataclass(frozen=True)
class Piece:
    code: Code
    context: str = ""
    """The heading and the sentence that introduce it."""
    name: str = ""
    """The file that the reporter keeps it in, where they say."""
    changes: tuple[str, ...] = ()
    description: str = Described.SCRIPT()
    post: int = 0
    """Counts up from the issue's body through the comments."""


@dataclass(frozen=True)
class Output:
    text: str
    lead: str = ""
    """The heading and the sentence that introduce it."""


@dataclass
class Document:
    pieces: list[Piece] = field(default_factory=list)
    relay: list[str] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    """Lines, but for those that say what should have happened."""
    links: dict[str, None] = field(default_factory=dict)
    shell: transcripts.Shell = field(default_factory=transcripts.Shell)
    _heading: str = ""
    _last_line: str = ""
    _post: int = 0
    generated: list[Output] = field(default_factory=list)
    """C or CUDA, which may be what a script prints. It is no log, whatever strings it holds."""

    def read(self, text: str) -> None:
        self._post += 1
        self._heading = self._last_line = ""
        for block in markdown.blocks(tidy(text)):
            urls = _URL.findall(straighten(block.text))
            self.links |= dict.fromkeys(u.rstrip(".,;:!?*_").replace("&amp;", "&") for u in urls)
            if block.language is None:
                self._read_unfenced(straighten(block.text))
            elif block.language not in _OTHER_CODE_TAGS or _is_mistagged(block.text):
                self._read_fenced(textwrap.dedent(block.text).strip("\n"), block.language)
            elif block.language in _GENERATED_TAGS and not self._expecting():
                self.generated.append(Output(straighten(block.text).strip("\n"), self._lead()))

    def printed_modules(self) -> list[Output]:
        """IR that is shown as what a script gives, rather than as its input."""
        if not any(piece.code.acts for piece in self.pieces):
            return []
        used = {name for piece in self.pieces for name in piece.code.undefined}
        return [
            Output(piece.code.source.rstrip(), piece.context)
            for piece in self.pieces
            if piece.code.tvmscript and not piece.code.imports and not piece.code.defined & used
            if not piece.code.acts and not piece.context.lower().startswith("expect")
        ]

    def read_script(self, text: str, name: str) -> None:
        code, changes = as_python(tidy(text), self.shell)
        description = Described.NAMED_SCRIPT(name=name)
        self.pieces.append(Piece(code, "", name, changes, description, self._post))

    def _read_fenced(self, text: str, language: str) -> None:
        code, changes = as_python(text, self.shell)
        text = straighten(text)
        if code.is_program_text:
            self._add(code, changes)
            if not code.acts and not _is_script(code):
                self._add_output(text if code.is_only_values else "")
        elif _UNDERLINE.search(text) and not _LOG.search(text):  # IR, as an error marks it
            pass
        elif transcripts.is_transcript(text):
            self._read_transcript(text)
        elif re.match(r"<\s*ir_version:", text) and '"""' not in text:
            self._add(Code(f'import onnx\n\nmodel = onnx.parser.parse_model("""\n{text}\n""")'))
        elif _RELAY.match(text) or (_RELAY.search(text) and not _is_python(text)):
            self._add_output(self._cut_relay(text))
        elif transcripts.is_command(text.partition("\n")[0]) or (
            any(map(transcripts.is_command, text.split("\n")))
            and (language in _SHELL_TAGS or not _is_python(text))
        ):
            if rest := self._read_shell(text).strip("\n"):
                self._read_mixed(rest, language)
        else:
            self._read_mixed(text, language)
        self._last_line = ""

    def _read_mixed(self, text: str, language: str) -> None:
        """Output, code that does not parse, or code followed by its output."""
        log = _LOG.search(text)
        head, tail = (text[: log.start()], text[log.start() :]) if log else (text, "")
        stretches = [(is_code, part) for is_code, part in unfenced.split(head) if part.strip()]
        written = [part for is_code, part in stretches if is_code]
        if log and not written:
            head, tail = text, ""
            stretches = [(is_code, part) for is_code, part in unfenced.split(text) if part.strip()]
            written = [part for is_code, part in stretches if is_code and _is_python(part)]
            stretches = [(part in written, part) for _, part in stretches]
        if len(written) == 1 and _is_script(code := as_python(written[0], self.shell)[0]):
            others = "\n".join(part for is_code, part in stretches if not is_code)
            if (not tail and log) or not Code(others).placeholders:
                self._add(code)
                self._add_output(re.sub(r"\A\s*(?i:output|result)s?:\n", "", f"{others}\n{tail}"))
                return
        if written and (_is_python(head) or (language in _PYTHON_TAGS and not log)):
            self._add(Code(head))
            text = tail
        self._add_output(text)

    def _read_unfenced(self, text: str) -> None:
        text = re.split(r"(?m)^diff --git ", text)[0]
        if transcripts.is_transcript(text):
            self._read_transcript(text)
            self._add_prose("\n".join(re.findall(r"^(?!>>>|\.\.\.).+", text, re.MULTILINE)))
            return
        if _RELAY.search(text) and not _is_python(text):
            self._add_prose(self._cut_relay(text))
            return
        for is_code, part in unfenced.split(text):
            code, changes = as_python(part, self.shell) if is_code else (Code(""), ())
            set_off = "\n" in part or (self.prose[-1:] == [""] and code.acts)
            continues = code.is_program_text and self.pieces and set_off
            if _is_script(code) or continues or (is_code and _is_python(part)):
                self._add(code, changes)
            else:
                self._add_prose(part)
                if self.pieces or self._heading.lower().startswith("actual"):
                    self._add_output(_printed(part))

    def _read_transcript(self, text: str) -> None:
        typed, printed = transcripts.split_transcript(text)
        code, changes = as_python(typed, self.shell)
        self._add(code, (Repair.FROM_TRANSCRIPT(), *changes))
        self._add_output(printed)

    def _read_shell(self, text: str) -> str:
        output = self.shell.read(text)
        while self.shell.scripts:
            name, source = self.shell.scripts.pop(0)
            code = Code(textwrap.dedent(source))
            if code.is_program_text or name.endswith(".py"):
                self.pieces.append(Piece(code, name=name.rpartition("/")[2], post=self._post))
        return output

    def _cut_relay(self, text: str) -> str:
        """Keep the Relay module, and return what surrounds it."""
        opening = _RELAY.search(text)
        start, end = opening.start() if opening else 0, text.rfind("}") + 1
        if end <= start or _LOG.search(text[:start]):
            return text
        self.relay.append(textwrap.dedent(text[start:end]))
        return text[:start] + text[end:]

    def _add(self, code: Code, changes: tuple[str, ...] = ()) -> None:
        first_line = code.source.partition("\n")[0]
        label = first_line if first_line.startswith("#") else ""
        names = _FILE_NAME.findall(label) or _FILE_NAME.findall(self._last_line)
        self.pieces.append(
            Piece(code, self._lead(), names[-1] if names else "", changes, post=self._post)
        )

    def _lead(self) -> str:
        return f"{self._heading}\n{self._last_line[-300:]}"

    def _add_output(self, text: str) -> None:
        wished_for = self._expecting() or re.search(r"\bexpected\b[^.]*:$", self._last_line, re.I)
        if text.strip() and (not wished_for or "Traceback" in text):
            self.outputs.append(Output(text.strip("\n"), self._lead()))

    def _add_prose(self, text: str) -> None:
        for line in text.split("\n"):
            if _BOILERPLATE.match(line):
                continue
            if heading := _HEADING.match(line.strip()):
                self._heading = next(filter(None, heading.groups()), "")
                self._last_line = ""
            for command in [line, *re.findall(r"`([^`]+)`", line)]:
                if transcripts.is_command(command) and (command != line or ".py" in line):
                    self._read_shell(command)
            if not self._expecting():
                self.prose.append(line)
            if heading and heading[3] and not line.rstrip("* ").endswith(":"):
                self._heading = ""  # "Expected: 3" is over with its line
            self._last_line = line.strip() or self._last_line

    def _expecting(self) -> bool:
        return self._heading.lower().startswith("expect") and "actual" not in self._heading.lower()


def _is_script(code: Code) -> bool:
    return bool(code.imports or code.tvmscript)


def _is_python(text: str) -> bool:
    """Meant as Python, whether or not it parses."""
    return bool(
        re.search(r"^(import \w|from [\w.]+ import |@[TRI]\.\w|@tvm\.|def \w+\()", text, re.M)
    )


def _is_mistagged(text: str) -> bool:
    if text.startswith(("--- /dev/null", "diff ", "@@")):
        return "--- /dev/null" in text and bool(re.search(r"^\+(import|from) tvm", text, re.M))
    return bool(_LOG.search(text) or re.search(r"^(import|from) tvm", text, re.MULTILINE))


def _printed(prose: str) -> str:
    """The first paragraph that holds figures rather than sentences."""
    paragraphs = re.split(r"\n{2,}", prose.strip("\n"))
    for paragraph in paragraphs[1:]:
        if (
            re.search(r"\d|True|False", paragraph)
            and not paragraph.endswith((".", "?", ":"))
            and not paragraph.startswith("#")
        ):
            return textwrap.dedent(paragraph)
    return ""
