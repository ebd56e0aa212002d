"""What a change fixes and breaks, as Markdown."""

from collections.abc import Sequence

from bot import wording
from bot.comment.links import commit_url
from bot.comment.text import block, code, fold, paragraphs, prose, table
from workers.model.bisection import TriedChange
from workers.model.changes import Comparison, Difference, Effect, OwnTest, Review, Status, by_cause
from workers.reasons.evidence import LeftOut
from workers.reasons.reviews import Reviewed, Totals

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
_MOST_CAUSES = 50
_MOST_NAMES = 4
_MOST_SCRIPTS = 8
_LONGEST_SCRIPT = 3000


def tried(change: TriedChange) -> str:
    rows = [[prose(s.label), s.outcome.value, prose(s.summary, 200)] for s in change.steps]
    return paragraphs(
        f"{ICONS[change.result]} **{prose(wording.effect(change))}** {prose(change.summary, 1200)}",
        fold("What was run", table(["Build", "Outcome", "Seen"], rows) if rows else ""),
    )


def review(found: Review) -> str:
    return paragraphs(
        f"**{prose(wording.review_headline(found))}**",
        prose(wording.what_ran(found)),
        _differences("❌ It breaks", found.breaks),
        _scripts("Reproductions", found.breaks),
        _tests(found.tests),
        _differences(f"❌ {Reviewed.STILL_FAIL()}", found.still_fails),
        _scripts("Reproductions of what remains", found.still_fails),
        _differences("✅ It fixes", found.fixes, failure=Reviewed.ERROR_BEFORE()),
        _scripts("Tests of what it fixes", found.fixes),
        _unchecked(found.unchecked),
    )


def comparison(found: Comparison, finished: bool = True) -> str:
    """For a release vote."""
    return paragraphs(
        "" if finished else f"⏳ {Totals.UNFINISHED()}",
        f"**{prose(wording.comparison_headline(found))}**",
        Totals.CONFIRMED() if found.regressed or found.fixed else "",
        _differences("❌ Regressed", found.regressed, _MOST_CAUSES),
        _scripts("Minimal reproductions", found.regressed),
        _differences("✅ Fixed", found.fixed, _MOST_CAUSES),
        prose(wording.how_to_run(found, (*found.regressed, *found.fixed))),
        _unchecked(found.unchecked),
    )


def _tests(tests: Sequence[OwnTest]) -> str:
    shown = tests[:_MOST_ROWS]
    columns = {
        "Its tests": [code(test.name.rpartition("/")[2], 120) for test in shown],
        "Before": [_STATUSES[test.before] for test in shown],
        "After": [_STATUSES[test.after] for test in shown],
        Reviewed.ERROR_BEFORE(): [prose(test.error_before, 250) for test in shown],
        "Notes": [prose(wording.remark(test), 250) for test in shown],
    }
    filled = {header: cells for header, cells in columns.items() if any(cells)}
    rows = [list(row) for row in zip(*filled.values(), strict=True)]
    return paragraphs(table(list(filled), rows), _more(tests)) if rows else ""


def _differences(
    title: str, differences: Sequence[Difference], most: int = _MOST_ROWS, failure: str = "Failure"
) -> str:
    if not (groups := by_cause(differences)):
        return ""
    columns = 3 if any(each.commit or each.suspects for each in differences) else 2
    rows = [
        [_names(group), prose(group[0].summary, 200), _commit(group)][:columns]
        for group in groups[:most]
    ]
    header = ["Cases", failure, "Commit"][:columns]
    return paragraphs(f"{title}:", table(header, rows), _more(groups, most))


def _commit(group: Sequence[Difference]) -> str:
    if not (sha := group[0].commit):
        suspects = ", ".join(map(_link, group[0].suspects))
        return Totals.SUSPECTS(commits=suspects) if suspects else ""
    turned = sum(each.commit == sha for each in group)
    return Totals.FOR_SOME(commit=_link(sha), count=turned) if turned < len(group) else _link(sha)


def _link(sha: str) -> str:
    return f"[{sha[:7]}]({commit_url(sha)})"


def _scripts(title: str, differences: Sequence[Difference]) -> str:
    scripts = [
        paragraphs(f"{code(first.name)}:", block(first.script, "python"))
        for first, *_ in by_cause(differences)
        if first.script and len(first.script) <= _LONGEST_SCRIPT
    ]
    return fold(title, *scripts[:_MOST_SCRIPTS], _more(scripts, _MOST_SCRIPTS))


def _names(group: Sequence[Difference]) -> str:
    others = len(group) - _MOST_NAMES
    names = ", ".join(code(each.name, 160) for each in group[:_MOST_NAMES])
    return f"{names} and {others} more" if others > 0 else names


def _more(rows: Sequence[object], most: int = _MOST_ROWS) -> str:
    return LeftOut.ROWS(count=len(rows) - most) if len(rows) > most else ""


def _unchecked(sentences: Sequence[str]) -> str:
    bullets = "\n".join(f"- {prose(sentence, 400)}" for sentence in sentences[:_MOST_ROWS])
    return paragraphs("Not checked:", bullets, _more(sentences)) if sentences else ""
