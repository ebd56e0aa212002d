"""Choose a template from `repro_templates` for a report that gives evidence but no script."""

import re
from dataclasses import dataclass
from itertools import islice

from bot.intake.assembly.drivers import named_passes
from bot.intake.claims.operators import named_operators, operator_options
from bot.intake.text.characters import quoted
from repro_templates.formats import FORMATS, by_suffix
from repro_templates.templates.duplicate_nodes import repeats
from workers.model.case import Kind, Program
from workers.reasons.intake import Described, ReadInIR, Repair

_MUTATES = re.compile(
    r"\b(mutat|modif|chang|affect|alter|overwrit|corrupt)\w* (\w+ ){0,4}"
    r"(input|original|other|source|shared)( \w+)?( in.place| (ir)?mod| func| block|[.,]|$)"
    r"|\b(input|original|other) (ir)?(mod|func)\w* (\w+ ){0,2}(mutat|modifi|chang|alter)ed",
    re.IGNORECASE | re.MULTILINE,
)
_DUPLICATES = re.compile(
    r"\b(duplicat|redund[ae]n|repeated|identical)\w* (\w+ )?(node|op|call|comput|binding)"
    r"|\b(node|op|operator|call|binding)s? (\w+ ){0,2}(duplicated|twice)|is the same as %",
    re.IGNORECASE,
)
_SCHEDULE_STEP = re.compile(
    r"\b(decompose[ _-]reduction|(?:reverse[ _-])?compute[ _-](?:at|inline)"
    r"|cache[ _-](?:read|write)|set_scope|rfactor|blockize)\b"
    r"|(?:sch\w*\.|`)(split|parallel|vectorize|unroll)\b",
    re.IGNORECASE,
)
_MOST_OPERATORS = 2
_SHAPE = re.compile(
    r"(?:[`\"']([\w.:/]{1,60})[`\"']|\b(\w{1,60}) ?[:=])?[^\n\d`\"'\[(]{0,24}`?"
    r"(?:[\[(](\d{1,6}(?:, ?\d{1,6}){1,5})[\])]|(?<![\w.])(\d{1,6}(?: ?[x×] ?\d{1,6}){1,5})\b)"
)


@dataclass(frozen=True)
class ReportFacts:
    title: str
    prose: str
    text: str
    """Everything, logs and diffs too."""
    kind: Kind | None
    target: str
    error: str = ""
    """The quoted error, or its class."""

    @property
    def frontend(self) -> str:
        relay, relax = (
            len(re.findall(word, self.text, re.IGNORECASE)) for word in ("relay", "relax")
        )
        return "relay" if relay > relax else "relax"

    @property
    def words(self) -> str:
        return f"{self.title}\n{self.prose}"

    @property
    def fails_silently(self) -> bool:
        return self.kind in (None, Kind.WRONG_RESULT)

    def passes(self, dialect: str) -> list[str]:
        calls = named_passes(self.title, self.prose, dialect)
        return [call.removesuffix("()") for call in calls if call.endswith("()")]


def for_model(model: str, evidence: ReportFacts) -> Program:
    format = by_suffix(model) or FORMATS["onnx"]
    frontend = evidence.frontend if evidence.frontend in format.frontends else "relax"
    argv = [model, "--frontend", frontend, "--target", evidence.target, *_shapes(evidence.prose)]
    for name in evidence.passes(frontend):
        argv += ["--pass", name]
    if re.search(r"keep_params_in_input ?= ?True", evidence.text):
        argv.append("--keep-params")
    if evidence.kind in (Kind.EXCEPTION, Kind.CRASH, Kind.HANG):
        argv.append("--no-compare")
    return _template(format.template, argv, Described.MODEL(model=quoted(model)))


def after_builder(builder: Program, model: str, evidence: ReportFacts) -> Program:
    """A script that only saves a model, followed by the template for that model."""
    template = for_model(model, evidence)
    change = Repair.MODEL_GIVEN_TO_TVM()
    fields = {"source": f"{builder.source}\n\n", "changes": (*builder.changes, change)}
    return Program.model_validate(template.model_dump() | fields)


def further_checks(file: str, dialect: str, evidence: ReportFacts) -> list[Program]:
    """What no single run of a pass shows. They read ONNX models, and modules as Python."""
    if not evidence.fails_silently or not file.endswith((".onnx", ".py")):
        return []
    passes = [name for name in evidence.passes(dialect) if name != "InferType"]
    step = f"{dialect}.{passes[-1]}" if passes else None
    checks = []
    if step:
        description = Described.PASS_TWICE(name=passes[-1])
        checks.append(_template("pass_twice", [file, step], description))
    if step := step or (_schedule_step(evidence) if dialect == "tir" else None):
        description = Described.INPUT_MUTATED(step=step)
        checks.append(_template("input_mutated", [step, file], description))
    if file.endswith(".onnx") and _DUPLICATES.search(evidence.words):
        description = Described.REPEATED_NODES(model=quoted(file))
        checks.append(_template("duplicate_nodes", [file, "--frontend", dialect], description))
    return checks


def for_words_alone(evidence: ReportFacts) -> list[Program]:
    """A claim so specific that the text is a whole case."""
    step = _schedule_step(evidence)
    if step and _MUTATES.search(evidence.words) and evidence.fails_silently:
        description = Described.SHARED_MUTATED(step=step)
        return [_template("input_mutated", [step], description)]
    if not re.search("onnx|opset", evidence.text, re.IGNORECASE):
        return []
    options = operator_options(evidence.text)
    options += [] if evidence.fails_silently else [f"--error={evidence.error[:300]}"]
    return [
        _template(
            "operator_search",
            [operator, f"--frontend={evidence.frontend}", *options],
            Described.ONE_OPERATOR(operator=operator),
        )
        for operator in named_operators(evidence.title, evidence.prose)[:_MOST_OPERATORS]
    ]


def readings(evidence: ReportFacts) -> list[str]:
    """Repeats are common in sound IR, so they are told only where the report is about them."""
    if not _DUPLICATES.search(evidence.words):
        return []
    found = dict.fromkeys(islice(repeats(evidence.text), 5))
    return [
        ReadInIR.REPEAT(name=name, first=first, call=quoted(call)) for name, first, call in found
    ]


def _schedule_step(evidence: ReportFacts) -> str | None:
    named = _SCHEDULE_STEP.search(evidence.words)
    return re.sub("[ -]", "_", named[1] or named[2]).lower() if named else None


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
    return Program(template=name, argv=tuple(argv), origin="template", description=description)
