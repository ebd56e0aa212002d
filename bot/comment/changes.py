"""What a change fixes and breaks, as Markdown."""

from bot.comment.text import fold, paragraphs, prose, table
from workers.model.bisection import TriedChange
from workers.model.changes import Effect
from workers.reasons.changes import Headline

ICONS = {
    Effect.FIXES: "✅",
    Effect.STILL_PASSES: "✅",
    Effect.DOES_NOT_FIX: "❌",
    Effect.CHANGES_FAILURE: "❌",
    Effect.BREAKS: "❌",
    Effect.CANNOT_TELL: "❔",
}


def tried(change: TriedChange) -> str:
    headline = Headline[change.result.name](change=_named(change.change, change.sha))
    rows = [[prose(s.label), s.outcome.value, prose(s.summary, 200)] for s in change.steps]
    return paragraphs(
        f"{ICONS[change.result]} **{prose(headline)}** {prose(change.summary, 1200)}",
        fold("What was run", table(["Build", "Outcome", "Seen"], rows) if rows else ""),
    )


def _named(name: str, sha: str | None) -> str:
    commit = f" (`{sha[:7]}`)" if sha and not sha.startswith(name) else ""
    return f"`{name.replace('`', chr(39))}`{commit}"
