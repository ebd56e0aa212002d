"""Findings for the tests of what people see, built from any text that a stranger might write."""

from hypothesis import strategies as st

from bot.comment import MARKER
from workers.model.bisection import Bisection, Commit, Step, Suspect, TriedChange
from workers.model.case import Case, Kind, Program
from workers.model.diagnosis import Diagnosis, Location
from workers.model.findings import Culprit, Findings, ReportPart, Run, Verdict
from workers.model.judgement import Outcome, Signature
from workers.model.minimized import Graph, Minimized
from workers.reasons.judge import Seen

SHA = "0123456789abcdef0123456789abcdef01234567"
COMMIT = Commit(sha=SHA, subject="Cast the indices (#42)", pull_request=42)
SIGNATURE = Signature(kind=Kind.EXCEPTION, type="TypeError", message="dtypes", place="op.h:Infer")
CHAIN = Graph(size=2, operators=("TopK", "Add"), edges=((0, 1),))

_TRICKS = [
    *"`\\|*_[]()<>&~$#!-+=:\"' \t\n\r\0\x1b\u2028a1",
    *("```", "~~~", "`" * 300, "\n\n", "    ", "1. ", "&#64;", "&commat;"),
    *("@octocat", "@org/team", "#12", "GH-12", "apache/tvm#12", "www.example.com", "a@b.example"),
    *("https://github.com/apache/tvm/issues/12", "[x](https://example.com)", "![x](y)", "[^1]"),
    *(MARKER, "<!--", "-->", "</details>", "<img src=x>", "\n/repro wrong\n", '"]-->x["'),
]
hostile_text = st.lists(st.sampled_from(_TRICKS) | st.text(max_size=3), max_size=12).map("".join)


def run(version, outcome="reproduced", target="llvm", **fields):
    if outcome == "reproduced":
        fields = {
            "summary": Seen.ERROR(error="TypeError: dtypes differ"),
            "signature": SIGNATURE,
        } | fields
    return Run(version=version, target=target, outcome=Outcome(outcome), **fields)


def fixed(**fields):
    runs = (run("0.25.0"), run("0.26.0", "passed"), run("0.27.0.post1", "passed"))
    return Findings(
        **{"verdict": Verdict.FIXED, "runs": runs, "boundary": ("0.25.0", "0.26.0")} | fields
    )


def present(**fields):
    return Findings(**{"verdict": "present", "runs": (run("0.25.0"), run("0.26.0"))} | fields)


def several(**bugs):
    """A report of several bugs, by their names."""
    parts = [ReportPart(what=what, findings=findings) for what, findings in bugs.items()]
    return parts[0].findings.with_parts(parts)


def located(function, file="python/tvm/onnx_frontend.py"):
    return Diagnosis(version="0.26.0", locations=(Location(file=file, function=function, line=7),))


def max_and_sum():
    """One bug that remains, and one that is fixed."""
    wrong = {"summary": "values differ", "signature": SIGNATURE.but(kind=Kind.WRONG_RESULT)}
    remains = present(
        runs=tuple(run(version, **wrong) for version in ("0.25.0", "0.26.0", "0.27.0.post1")),
        witness="reference",
        diagnosis=located("Max._impl_v1", "python/tvm/max.py"),
        minimized=minimized(
            script="max()\n",
            regression_test="test_max",
            graph_after=Graph(size=1, operators=("Max",)),
        ),
    )
    gone = fixed(
        bisection=bisection(commit=COMMIT),
        diagnosis=located("Sum._impl_v1", "python/tvm/sum.py"),
        minimized=minimized(
            script="sum()\n", regression_test="test_sum", graph_after=None, lines_after=9
        ),
    )
    return several(Max=remains, Sum=gone)


def unconfirmed(witness="own-check", **fields):
    """Every stage has named something of TVM's, though only the script speaks against it."""
    culprit = Culprit(pass_name="FuseOps", version="0.26.0", evidence="", before="a", after="b")
    return present(witness=witness, culprit=culprit, diagnosis=located("Variance"), **fields)


def bisection(**fields):
    return Bisection(**{"direction": "fixed", "releases": ("0.25.0", "0.26.0")} | fields)


def minimized(**fields):
    defaults = {
        "version": "0.25.0",
        "passes_on": "0.26.0",
        "script": "import tvm\n",
        "graph_before": Graph(size=78),
        "graph_after": CHAIN,
    }
    return Minimized(**defaults | fields)


def saturated(text):
    """A Case and Findings with `text` in every field that a reporter or a sandbox can reach."""
    steps = (Step(label=text, outcome=Outcome.REPRODUCED, summary=text),)
    commit = COMMIT.but(subject=text)
    quoted = {"summary": text, "log": text, "packages": {text: text}}
    findings = fixed(
        target=text,
        runs=(
            run("0.25.0", target=text, **quoted),
            run("0.26.0", "inconclusive", target=text, ported=True, port_diff=text, **quoted),
        ),
        reasons=(text,),
        notes=(f"{text}.",),
        program=Program(source=text, origin="driver", description=text, changes=(text,)),
        culprit=Culprit(pass_name=text, version="0.25.0", evidence=text, before=text, after=text),
        bisection=bisection(
            steps=steps, suspects=(Suspect(commit=commit, reason=text),), evidence=text
        ),
        minimized=minimized(
            script=text,
            regression_test=text,
            test_location=text,
            test_patch=text,
            test_patch_base=text,
            reasons=(text,),
            graph_after=CHAIN.but(operators=(text, text)),
        ),
        tried=(TriedChange(change="#7", effect="fixes", summary=text, steps=steps),),
    )
    return Case(title=text, missing=(f"{text}!",), readings=(text,)), findings


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner),
    max_leaves=5,
)
