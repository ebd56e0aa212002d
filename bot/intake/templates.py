"""Choose a template from `repro_templates` for a report that gives evidence but no script."""

import re
from dataclasses import dataclass
from importlib import resources

from bot.intake.drivers import named_passes
from bot.intake.text import quoted
from workers.model.case import Kind, Program

_SHAPE = re.compile(
    r"(?:[`\"']([\w.:/]{1,60})[`\"']|\b(\w{1,60}) ?[:=])?[^\n\d`\"'\[(]{0,24}`?"
    r"(?:[\[(](\d{1,6}(?:, ?\d{1,6}){1,5})[\])]|(?<![\w.])(\d{1,6}(?: ?[x×] ?\d{1,6}){1,5})\b)"
)


@dataclass(frozen=True)
class Evidence:
    title: str
    prose: str
    text: str
    """Everything, logs and diffs too."""
    kind: Kind | None
    target: str

    @property
    def frontend(self) -> str:
        relay, relax = (
            len(re.findall(word, self.text, re.IGNORECASE)) for word in ("relay", "relax")
        )
        return "relay" if relay > relax else "relax"


def model_alone(model: str, evidence: Evidence) -> Program:
    argv = [model, "--frontend", evidence.frontend, "--target", evidence.target]
    argv += _shapes(evidence.prose)
    for call in named_passes(evidence.title, evidence.prose, evidence.frontend):
        argv += ["--pass", call[:-2]] if call.endswith("()") else []
    if re.search(r"keep_params_in_input ?= ?True", evidence.text):
        argv.append("--keep-params")
    if evidence.kind in (Kind.EXCEPTION, Kind.CRASH, Kind.HANG):
        argv.append("--no-compare")
    return _template("onnx_model", argv, f"a template that compiles and runs {quoted(model)}")


def _shapes(prose: str) -> list[str]:
    argv = []
    for line in prose.split("\n"):
        if re.search("input|shape|feed", line, re.IGNORECASE):
            for in_quotes, bare, listed, crossed in _SHAPE.findall(line):
                name = in_quotes or bare
                dimensions = ",".join(re.findall(r"\d+", listed or crossed))
                argv += ["--shape", f"{name}={dimensions}" if name else dimensions]
    return argv[:32]


def _template(name: str, argv: list[str], description: str) -> Program:
    source = resources.files("repro_templates").joinpath(f"{name}.py").read_text(encoding="utf-8")
    return Program(source=source, argv=tuple(argv), origin="template", description=description)
