"""Choose a template from `repro_templates` for a report that gives evidence but no script."""

import re
from dataclasses import dataclass
from importlib import resources
from itertools import islice

from bot.intake.drivers import named_passes
from bot.intake.text import quoted
from repro_templates.duplicate_nodes import repeats
from workers.model.case import Kind, Program

_TWICE = re.compile(
    r"\btwice\b|two (times|runs|calls)|(each|every) (time|run|call)|(non-?|not )deterministic"
    r"|between (runs|calls)|run to run|not reproducible"
    r"|\btwo \w* ?modules .{0,40}not structurally equal",
    re.IGNORECASE,
)
_IN_A_ROW = re.compile(r"idempoten|its own (output|result)|in a row", re.IGNORECASE)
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
# One node and a dtype say all there is to say about these.
_OPERATORS = """Abs Acos Acosh Add And Asin Asinh Atan Atanh BitwiseAnd BitwiseNot BitwiseOr
BitwiseXor Ceil Celu Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid
HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or Pow
Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Tan Tanh Xor"""
_ELEMENT_WISE = frozenset(_OPERATORS.split())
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

    @property
    def words(self) -> str:
        return f"{self.title}\n{self.prose}"

    @property
    def fails_silently(self) -> bool:
        unknown = self.kind is None and not re.search(r"(?<!no )(crash|error)", self.prose)
        return unknown or self.kind is Kind.WRONG_RESULT

    def passes(self, dialect: str) -> list[str]:
        calls = named_passes(self.title, self.prose, dialect)
        return [call.removesuffix("()") for call in calls if call.endswith("()")]


def for_model(model: str, evidence: Evidence) -> Program:
    frontend = evidence.frontend
    if claimed := for_module(model, frontend, evidence):
        return claimed
    if _DUPLICATES.search(evidence.words) and evidence.fails_silently:
        description = f"a template that looks for repeated nodes in the import of {quoted(model)}"
        return _template("duplicate_nodes", [model, "--frontend", frontend], description)
    argv = [model, "--frontend", frontend, "--target", evidence.target, *_shapes(evidence.prose)]
    for name in evidence.passes(frontend):
        argv += ["--pass", name]
    if re.search(r"keep_params_in_input ?= ?True", evidence.text):
        argv.append("--keep-params")
    if evidence.kind in (Kind.EXCEPTION, Kind.CRASH, Kind.HANG):
        argv.append("--no-compare")
    return _template("onnx_model", argv, f"a template that compiles and runs {quoted(model)}")


def after_builder(builder: Program, model: str, evidence: Evidence) -> Program:
    """A script that only saves a model, followed by the template for that model."""
    template = for_model(model, evidence)
    change = "The script only builds a model, so added code that gives the model to TVM."
    return template.but(
        source=f"{builder.source}\n\n{template.source}", changes=(*builder.changes, change)
    )


def for_module(file: str, dialect: str, evidence: Evidence) -> Program | None:
    """The check for a claim that no single run of a pass could show."""
    if not evidence.fails_silently:
        return None
    passes = [name for name in evidence.passes(dialect) if name != "InferType"]
    step = f"{dialect}.{passes[-1]}" if passes else None
    if step and _TWICE.search(evidence.words) and not _IN_A_ROW.search(evidence.words):
        description = f"a template that applies `{passes[-1]}` repeatedly and compares the results"
        return _template("pass_twice", [file, step], description)
    step = step or (_schedule_step(evidence) if dialect == "tir" else None)
    if step and _MUTATES.search(evidence.words):
        description = f"a template that checks whether `{step}` changes its input"
        return _template("input_mutated", [step, file], description)
    return None


def for_words_alone(evidence: Evidence) -> list[Program]:
    """A claim so specific that the text is a whole case."""
    step = _schedule_step(evidence)
    if step and _MUTATES.search(evidence.words) and evidence.fails_silently:
        description = f"a template that checks whether `{step}` changes a module that shares nodes"
        return [_template("input_mutated", [step], description)]
    operators = _ELEMENT_WISE.intersection(re.findall(r"(?<!^)\b[A-Z]\w+", evidence.title))
    operators = operators or _ELEMENT_WISE.intersection(
        re.findall(r"\b(\w+)`? (?:op|operator|node|on|with|of)\b", evidence.title)
    )
    dtype = _dtype(evidence.title) or _dtype(evidence.text)
    if len(operators) != 1 or not dtype or "onnx" not in evidence.text.lower():
        return []
    (operator,) = operators
    opset = re.search(r"\bopset\W{0,3}(\d{1,2})\b", evidence.words, re.IGNORECASE)
    argv = [operator, dtype, *(["--opset", opset[1]] if opset else [])]
    description = (
        f"a template that checks one `{operator}` node on {dtype} in {{}} against onnxruntime"
    )
    return [
        _template(
            "one_operator", [*argv, "--frontend", frontend], description.format(frontend.title())
        )
        for frontend in dict.fromkeys(["relax", evidence.frontend])
    ]


def readings(evidence: Evidence) -> list[str]:
    """Repeats are common in sound IR, so they are told only where the report is about them."""
    if not _DUPLICATES.search(evidence.words):
        return []
    found = dict.fromkeys(islice(repeats(evidence.text), 5))
    return [
        f"In the pasted IR, `{name}` repeats `{first}`: both are {quoted(call)}."
        for name, first, call in found
    ]


def _schedule_step(evidence: Evidence) -> str | None:
    named = _SCHEDULE_STEP.search(evidence.words)
    return re.sub("[ -]", "_", named[1] or named[2]).lower() if named else None


def _dtype(text: str) -> str | None:
    """The one dtype that the text names beside the usual float32."""
    names = re.findall(r"\b(?:float|fp|u?int)(?:8|16|32|64)\b|\bbool\b", text.lower())
    dtypes = {name.replace("fp", "float") for name in names} - {"float8"}
    dtypes = dtypes - {"float32"} or dtypes
    return dtypes.pop() if len(dtypes) == 1 else None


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
