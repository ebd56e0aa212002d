"""Code as it is typed into something else: a Python prompt, a notebook or a shell."""

import json
import re
import shlex
from dataclasses import dataclass, field
from itertools import pairwise

_PROMPT = re.compile(r" *(>>>|In \[\d*\]:)( |$)")
_CONTINUATION = re.compile(r" *\.\.\.:?( |$)")
_MAGIC = re.compile(r"( *)(![a-z./]|%%?(?:[a-z_]{2,})(?: |$))")
_HEREDOC = re.compile(r"<<-? ?[\"']?(\w+)[\"']?")
_SHELL_PROMPT = re.compile(r"(\(\S+\) )?(\S{0,80}[$%❯] |\S+@\S+# |!)")
_PYTHON = re.compile(r"(\S*/)?i?python[\d.]*(\.exe)?")
_COMMAND = re.compile(
    r"([A-Z_]+=\S* )*(\S*python[\d.]*|pytest|pip3?|uv|conda|wget|curl|unzip|tar|git|cd|export"
    r"|cmake|make|cat|gdown|apt|sudo|mkdir) "
)
# Anything else in a reporter's environment describes their machine, not the bug.
_SETTING = re.compile(
    r"(TVM_(?!HOME|LIBRARY_PATH|PATH|ROOT)\w+|OMP_NUM_THREADS|PYTHONHASHSEED)=(\S*)"
)


@dataclass
class Shell:
    """What a shell session did."""

    scripts: list[tuple[str, str]] = field(default_factory=list)
    """Name and text of what it wrote to a file or gave to Python."""
    runs: list[list[str]] = field(default_factory=list)
    """Each `python SCRIPT ...`, from the script's name on."""
    env: dict[str, str] = field(default_factory=dict)
    saved_as: dict[str, str] = field(default_factory=dict)
    """The names that it gave to downloads, by URL."""

    def read(self, text: str) -> str:
        """Take in the commands, and return the other lines: their output."""
        output = []
        lines = iter(text.replace("\\\n", " ").split("\n"))
        for line in lines:
            command = _without_prompt(line)
            if not is_command(line):
                output.append(line)
            elif heredoc := _HEREDOC.search(command):
                body = iter(lambda: next(lines, heredoc[1]).rstrip(), heredoc[1])
                name = re.search(r"(?:> ?|tee )([\w./-]+)", command)
                source = "\n".join(re.sub(r"^> ", "", written) for written in body)
                self.scripts.append((name[1] if name else "", source))
            else:
                if opened := re.search(r" -c ([\"'])", command):
                    parts = [command]
                    closed = command.count(opened[1]) > 1
                    while not closed and (following := next(lines, None)) is not None:
                        parts.append(following)
                        closed = following.endswith(opened[1])
                    command = "\n".join(parts)
                self.run(command)
        return "\n".join(output)

    def run(self, command: str) -> None:
        lexer = shlex.shlex(command[:20_000], posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            return
        start = 0
        for end, word in enumerate([*words, ";"]):
            if word and not word.strip("&|;<>"):
                redirected = word.startswith(">") and words[end - 1 : end] in (["1"], ["2"])
                self._simple(words[start : end - redirected])
                start = end + 1

    def _simple(self, words: list[str]) -> None:
        self.env |= {found[1]: found[2] for word in words if (found := _SETTING.fullmatch(word))}
        following = dict(pairwise(words))
        if words[:1] in (["wget"], ["curl"], ["gdown"]):
            name = following.get("-o" if words[0] == "curl" else "-O", "")
            self.saved_as |= {w: name for w in words if w.startswith("http") and "." in name}
        elif any(map(_PYTHON.fullmatch, words)):
            script = next((i for i, word in enumerate(words) if word.endswith(".py")), None)
            if script is not None and "pytest" not in words:
                self.runs.append(words[script:])
            elif "-c" in following and "__version__" not in following["-c"]:
                self.scripts.append(("", following["-c"]))


def is_command(line: str) -> bool:
    return bool(_COMMAND.match(_without_prompt(line)))


def _without_prompt(line: str) -> str:
    line = line.strip()
    prompt = _SHELL_PROMPT.match(line)
    return line[prompt.end() :] if prompt else line


def is_transcript(text: str) -> bool:
    return any(map(_PROMPT.match, text.split("\n")))


def split_transcript(text: str) -> tuple[str, str]:
    """What was typed at Python's prompt, and what came back."""
    typed, printed = [], []
    typing = False
    for line in text.split("\n"):
        prompt = _PROMPT.match(line) or (_CONTINUATION.match(line) if typing else None)
        typing = prompt is not None
        if prompt:
            typed.append(line[prompt.end() :])
        elif typed:
            printed.append(re.sub(r"^Out\[\d+\]: ?", "", line))
    return "\n".join(line for line in typed if line not in ("exit()", "quit()")), "\n".join(printed)


def without_magics(source: str, shell: Shell) -> str:
    """A notebook cell as plain Python. Its `!` and `%env` lines go to the shell."""
    kept = []
    for line in source.split("\n"):
        if not (magic := _MAGIC.match(line)):
            kept.append(line)
        elif timed := re.match(r" *%time(?:it)? (?!-)(.+)", line):
            kept.append(magic[1] + timed[1])
        else:
            shell.run(re.sub(r"^%env (\w+)[ =]", r"\1=", line.strip().removeprefix("!")))
            kept += [f"{magic[1]}pass"] if magic[1] else []
    return "\n".join(kept)


def notebook_as_markdown(text: str) -> str | None:
    """The code cells as one fence, with the prose and the outputs around it."""
    prose, code, printed = [], [], []
    try:
        for cell in json.loads(text)["cells"]:
            source = "".join(cell["source"])
            if cell["cell_type"] != "code":
                prose.append(source)
            elif not re.match(r"%%(?!time|capture)", source):
                code.append(source)
            for output in cell.get("outputs", []):
                error = f"{output['ename']}: {output['evalue']}\n" if "ename" in output else ""
                printed.append(error or "".join(output.get("text", "")))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    script = "\n\n".join(code)
    return "\n\n".join([*prose, f"````python\n{script}\n````", f"````\n{''.join(printed)}\n````"])
