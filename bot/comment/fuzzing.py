"""What `fuzz` found, as reports with the headings of TVM's template for issues."""

from bot.comment.text import block, paragraphs, prose
from workers.generate.fuzzing import FoundBug, Fuzzed
from workers.generate.importers import ONNX
from workers.reasons import count, quoted
from workers.reasons.generate import BugReport


def bug_report(bug: FoundBug, build: str) -> str:
    sample, outcome, is_onnx = bug.sample, bug.sample.outcome, bug.frontend == ONNX
    if outcome.raised:
        fails = BugReport.RAISES(error=outcome.raised.type)
    else:
        fails = (
            BugReport.CRASHES() if outcome.kind == "crash" else BugReport.WRONG(what=outcome.kind)
        )
    name, importer = quoted(sample.name), "ONNX" if is_onnx else "PyTorch"
    error = f"{outcome.raised.type}: {outcome.raised.message}" if outcome.raised else ""
    needs = ", ".join(map(quoted, sorted(sample.needs)))
    report = paragraphs(
        f"# {BugReport.TITLE(importer=importer, name=name, fails=fails)}",
        "### Expected behavior",
        prose((BugReport.EXPECTED_ONNX if is_onnx else BugReport.EXPECTED_TORCH)(name=name)),
        "### Actual behavior",
        block(error or outcome.judgement.summary, "text"),
        prose(BugReport.NEEDS(traits=needs)) if needs else "",
        "### Environment",
        prose(BugReport.ENVIRONMENT(build=build)),
        "### Steps to reproduce",
        block(sample.script, "python"),
        BugReport.ORIGIN(),
    )
    return f"{report}\n"


def summary(found: Fuzzed, build: str) -> list[str]:
    known = [bug for bug in found.bugs if bug.known_as]
    total = BugReport.TOTAL(
        bugs=count(len(found.bugs) - len(known), "new bug"),
        cases=count(found.ran, "case"),
        tried=len(found.tried),
        operators=count(found.operators, "operator"),
        build=build,
    )
    return [*(BugReport.KNOWN(issue=b.known_as or "", name=b.sample.name) for b in known), total]
