"""What a change fixes and breaks, as Markdown."""

from collections.abc import Sequence

from bot.comment.text import code, fold, paragraphs, prose, table
from bot.wording import count
from workers.model.bisection import TriedChange
from workers.model.changes import Difference, Effect, OwnTest, Review, Status, by_cause
from workers.reasons.changes import Headline

ICONS = {
    Effect.FIXES: "✅",
    Effect.STILL_PASSES: "✅",
    Effect.DOES_NOT_FIX: "❌",
    Effect.CHANGES_FAILURE: "❌",
    Effect.BREAKS: "❌",
    Effect.CANNOT_TELL: "❔",
}
_STATUSES = {Status.PASSED: "✅ passes", Status.FAILED: "❌ fails", Status.NOT_RUN: "not run"}
_MOST_ROWS = 20
_MOST_NAMES = 4


def tried(change: TriedChange) -> str:
    headline = Headline[change.result.name](change=_named(change.change, change.sha))
    rows = [[prose(s.label), s.outcome.value, prose(s.summary, 200)] for s in change.steps]
    return paragraphs(
        f"{ICONS[change.result]} **{prose(headline)}** {prose(change.summary, 1200)}",
        fold("What was run", table(["Build", "Outcome", "Seen"], rows) if rows else ""),
    )


def review(found: Review) -> str:
    ran = [
        count(sum(test.after != Status.NOT_RUN for test in found.tests), "test") + " of its own",
        count(found.node_tests, "ONNX node test"),
        count(found.reproductions, "stored reproduction"),
    ]
    builds = f"Without it: {found.without}. With it: {found.having}. Run: {', '.join(ran)}."
    return paragraphs(
        f"**{prose(_review_headline(found))}**",
        prose(builds) if found.base else "",
        _differences("❌ It breaks", found.breaks),
        _tests(found.tests),
        _differences("❌ It says that it fixes these, and they still fail", found.unfixed),
        _differences("✅ It fixes", found.fixes),
        _unchecked(found.unchecked),
    )


def _review_headline(found: Review) -> str:
    sides = [(test.before, test.after) for test in found.tests]
    failing = sum(after == Status.FAILED for _, after in sides)
    shown = sides.count((Status.FAILED, Status.PASSED))
    name = _named(found.change, found.sha)
    clauses = [
        *[f"breaks {count(len(found.breaks), 'case')}"] * bool(found.breaks),
        *[f"fails {failing} of its own tests"] * bool(failing),
        *[f"leaves {count(len(found.unfixed), 'issue')} unfixed"] * bool(found.unfixed),
        *[f"makes {shown} of its own tests pass"] * bool(shown),
        *[f"fixes {count(len(found.fixes), 'case')}"] * bool(found.fixes),
    ]
    if clauses:
        return f"{name} {', and '.join(clauses)}."
    if found.node_tests or found.reproductions or any(Status.PASSED in each for each in sides):
        return f"{name} breaks nothing that was run."
    return f"Nothing could be run for {name}."


def _tests(tests: Sequence[OwnTest]) -> str:
    rows = []
    for test in tests[:_MOST_ROWS]:
        idle = test.added and test.before == test.after == Status.PASSED
        remark = "⚠️ This new test passes without the change." if idle else prose(test.summary, 250)
        name = code(test.name.rpartition("/")[2], 120)
        rows.append([name, _STATUSES[test.before], _STATUSES[test.after], remark])
    header = ["Its tests", "Before", "After", ""]
    return paragraphs(table(header, rows), _more(tests)) if rows else ""


def _differences(title: str, differences: Sequence[Difference]) -> str:
    groups = by_cause(differences)
    rows = [[_names(group), prose(group[0].summary, 250)] for group in groups[:_MOST_ROWS]]
    return paragraphs(f"{title}:", table(["Case", "Failure"], rows), _more(groups)) if rows else ""


def _names(group: Sequence[Difference]) -> str:
    others = len(group) - _MOST_NAMES
    names = ", ".join(code(each.name, 80) for each in group[:_MOST_NAMES])
    return f"{names} and {others} more" if others > 0 else names


def _more(rows: Sequence[object]) -> str:
    return f"And {len(rows) - _MOST_ROWS} more." if len(rows) > _MOST_ROWS else ""


def _unchecked(sentences: Sequence[str]) -> str:
    bullets = "\n".join(f"- {prose(sentence, 400)}" for sentence in sentences[:_MOST_ROWS])
    return paragraphs("Not checked:", bullets, _more(sentences)) if sentences else ""


def _named(name: str, sha: str | None) -> str:
    commit = f" (`{sha[:7]}`)" if sha and not sha.startswith(name) else ""
    return f"`{name.replace('`', chr(39))}`{commit}"
