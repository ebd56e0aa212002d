"""The check of a whole model, as Markdown."""

from bot import wording
from bot.comment import links
from bot.comment.layout import LIMIT
from bot.comment.text import block, code, fold, paragraphs, prose, table
from workers.model.check import Checked, CheckedOperator, Health, ModelCheck, ModelProblem
from workers.reasons import Reason, count, quoted
from workers.reasons.check import CheckSays
from workers.reasons.evidence import LeftOut

_STATUSES = {
    Health.WRONG: "❌ wrong",
    Health.FAILS: "❌ fails",
    Health.UNSUPPORTED: "❌ unsupported",
    Health.NOT_CHECKED: "❔ not checked",
    Health.OK: "✅ ok",
}
_MOST_ROWS = 40
_MOST_PROBLEMS = 15
_MOST_NAMES = 150
_SCRIPT_LENGTHS = (12_000, 3_000, 0)


def model_check(found: ModelCheck) -> str:
    """Within GitHub's limit, where the longest scripts give way first."""
    texts = (_laid_out(found, longest) for longest in _SCRIPT_LENGTHS)
    return next((text for text in texts if len(text) <= LIMIT - 1000), prose(headline(found)))


def headline(found: ModelCheck) -> str:
    if problems := found.open_problems:
        return CheckSays.PROBLEMS(problems=count(len(problems), "problem"), version=found.version)
    if found.whole and found.whole.status == Health.OK:
        return CheckSays.RUNS(version=found.version)
    is_fine = not found.whole and {row.status for row in found.operators} == {Health.OK}
    return (CheckSays.NODES_FINE if is_fine else CheckSays.NONE_FOUND)(version=found.version)


def _laid_out(found: ModelCheck, longest_script: int) -> str:
    nodes = count(sum(row.nodes for row in found.operators), "node")
    totals = CheckSays.TOTALS(nodes=nodes, kinds=count(len(found.operators), "kind"))
    problems = enumerate(found.problems[:_MOST_PROBLEMS], 1)
    return paragraphs(
        f"**{prose(headline(found))}**",
        prose(totals) if found.operators else "",
        _operators(found.operators),
        _whole(found),
        *map(prose, found.notes),
        *(_problem(number, each, found.version, longest_script) for number, each in problems),
        _more(len(found.problems) - _MOST_PROBLEMS),
    )


def _operators(operators: tuple[CheckedOperator, ...]) -> str:
    others = [row for row in operators if row.status != Health.OK]
    rows = [
        [code(row.operator), _share(row), _STATUSES[row.status], prose(_seen(row), 200)]
        for row in others[:_MOST_ROWS]
    ]
    fine = [code(row.operator, 60) for row in operators if row.status == Health.OK]
    return paragraphs(
        table(["Operator", "Nodes", "Status", ""], rows) if rows else "",
        _more(len(others) - _MOST_ROWS),
        f"{_STATUSES[Health.OK]}: {', '.join(fine[:_MOST_NAMES])}" if fine else "",
        _more(len(fine) - _MOST_NAMES),
    )


def _share(row: CheckedOperator) -> str:
    return f"{row.affected:,}" + (f" of {row.nodes:,}" if row.affected < row.nodes else "")


def _seen(result: Checked | CheckedOperator) -> str:
    summary = result.summary
    return quoted(summary) if isinstance(summary, Reason) and summary.is_quotation else summary


def _whole(found: ModelCheck) -> str:
    """The headline says that the whole model runs, and a problem of its own that it fails."""
    problems, whole = found.open_problems, found.whole
    if any(not problem.operator for problem in problems):
        return ""
    if whole and (whole.status == Health.NOT_CHECKED or (problems and not whole.status.is_fault)):
        return prose(CheckSays.WHOLE(summary=_seen(whole)))
    return CheckSays.WHOLE_LATER() if problems else ""


def _problem(number: int, problem: ModelProblem, newest: str, longest_script: int) -> str:
    entry = CheckSays.IN_NODES if problem.nodes > 1 else CheckSays.IN_NODE
    seen = (entry if problem.operator else CheckSays.IN_WHOLE)(
        version=problem.version,
        nodes=count(problem.nodes, "node"),
        node=quoted(problem.node),
        summary=_seen(problem),
    )
    history = [CheckSays.FIXED_IN(version=problem.fixed_in)] if problem.fixed_in else []
    if problem.version != newest and not problem.fixed_in:
        history.append(CheckSays.CANNOT_TELL_NEWER())
    elif problem.worked_in and not problem.fixed_in:
        history.append(CheckSays.WORKED_IN(version=problem.worked_in))
    small = problem.minimized
    script = small.script if small and small.script and not small.files else ""
    return paragraphs(
        f"**{number}. {prose(problem.phrase)}.** {prose(' '.join(history))}".strip(),
        prose(seen),
        _place(problem),
        fold("Minimal reproduction", block(script, "python"))
        if 0 < len(script) <= longest_script
        else "",
    )


def _place(problem: ModelProblem) -> str:
    if not (diagnosis := problem.diagnosis) or not diagnosis.locations:
        return ""
    place = diagnosis.locations[0]
    name, url = wording.place(place, short=True), links.source_url(diagnosis.version, place)
    return f"**Where:** [{prose(name)}]({url}). {prose(place.evidence)}"


def _more(left_out: int) -> str:
    return LeftOut.ROWS(count=left_out) if left_out > 0 else ""
