"""Orders commits by how well they match the evidence, with the reason for each.

It is BM25 over the parts of a commit: a clue counts for more the fewer commits have it, and
for less the more else the commit holds.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from workers.bisect.suspects.clues import Clue, FailureFacts, clues_from, file_key, scope_keys
from workers.bisect.suspects.index import Words, code_files, diff_of_code, words_of_commit
from workers.history.changes import CommitDiff
from workers.history.closing import TVM, closed_issues
from workers.reasons import joined
from workers.reasons.bisect import ClueSource, Suspicion

TELLING_SHARE = 0.15
"""A clue that more of the commits have says nothing of any one of them."""
ERROR_TEXT = "text:error"
PARTS = {
    "subject": 2.0,
    "message": 0.6,
    "file names": 1.2,
    "functions": 1.2,
    "diff": 0.7,
    "tests": 0.6,
    "places": 3.0,
}
_FIX = re.compile(r"fix|bug|correct|avoid|prevent|handle|support|preserve|guard|skip", re.I)


@dataclass(frozen=True)
class Ranked:
    change: CommitDiff
    score: float
    """How soon its Python should be tried."""
    suspicion: float
    """How likely it is to be the one, when trying confirmed nothing."""
    reason: str
    linked: bool = True
    """Something ties it to this failure in particular."""
    is_lead: bool = False
    """More than its words speaks for it: it says that it fixes the issue, or wheels point to it."""


def rank(
    changes: Sequence[CommitDiff],
    evidence: FailureFacts,
    scopes: Mapping[str, set[str]],
    fixed: bool,
    words: Mapping[str, Words] = {},
) -> list[Ranked]:
    """Likeliest first; of equals, the newest.

    `scopes` holds each commit's Python functions, and `words` its words if they are known.
    """
    if not changes:
        return []
    clues = defaultdict(list)
    for clue in [*clues_from(evidence), Clue(ERROR_TEXT, 1.5, ClueSource.ERROR, "its text")]:
        clues[clue.key].append(clue)
    quotes = _quotes(evidence.error)
    sizes, matches = [], []
    for change in changes:
        known = words.get(change.sha) or words_of_commit(change)
        parts = {part: set(text.split()) for part, text in known.items()}
        parts["places"] = _places(change, scopes.get(change.sha, set()), quotes)
        sizes.append({part: len(keys) for part, keys in parts.items()})
        matches.append({part: keys & clues.keys() for part, keys in parts.items()})
    usual = {part: fmean([size[part] for size in sizes if size[part]] or [1]) for part in PARTS}
    holders = Counter(key for match in matches for key in set().union(*match.values()))
    # A fix is small and says so. Any commit can break something, and a large one more easily.
    dilution = 0.75 if fixed else 0.5

    few = max(2, len(changes) * TELLING_SHARE)

    ranked = []
    for change, size, match in zip(changes, sizes, matches, strict=True):
        strengths: dict[str, dict[str, float]] = defaultdict(dict)
        for part, keys in match.items():
            for key in keys:
                length = 1 - dilution + dilution * size[part] / usual[part]
                strengths[key][part] = PARTS[part] / length
        findings = []
        for key, by_part in strengths.items():
            strength = sum(by_part.values())
            rarity = math.log(1 + (len(changes) - holders[key] + 0.5) / (holders[key] + 0.5))
            part = max(by_part, key=by_part.__getitem__)
            findings += [
                (clue.weight * rarity * strength / (strength + 2), clue, part)
                for clue in clues[key]
            ]
        prior = _prior(change, fixed)
        score = prior * _total(findings)
        # Most of what ran runs in every case, and guilty Python would likely have been confirmed.
        findings = [
            (p * (0.3 if c.source == ClueSource.RUN else 1), c, part) for p, c, part in findings
        ]
        suspicion = prior * _total(findings) * (1 if change.native else 0.6)
        matched = [
            (clue, by_part, holders[key] <= few)
            for key, by_part in strengths.items()
            for clue in clues[key]
        ]
        ranked.append(Ranked(change, score, suspicion, _reason(findings), _is_linked(matched)))
    if fixed and evidence.issue:
        ranked = [_as_a_lead(each, evidence.issue) for each in ranked]
    return sorted(ranked, key=lambda each: (each.is_lead, each.score))[::-1]


def _as_a_lead(ranked: Ranked, issue: int) -> Ranked:
    """A commit that says it fixes the issue comes before all that only match its words."""
    if issue not in closed_issues(f"{ranked.change.subject}\n{ranked.change.body}", TVM):
        return ranked
    reason = Suspicion.NAMES_THE_ISSUE()
    return replace(ranked, reason=reason, linked=True, is_lead=True)


def _is_linked(matched: list[tuple[Clue, dict[str, float], bool]]) -> bool:
    """It changes a place of the failure, or its subject has a rare clue, or two sources agree.

    One shared word in a diff is chance, and most of what ran runs in every case.
    """
    sources = set()
    for clue, parts, rare in matched:
        ran = clue.source == ClueSource.RUN
        if "places" in parts and (rare or not ran):
            return True
        if rare and not ran:
            if "subject" in parts:
                return True
            sources.add(clue.source)
    return len(sources) > 1


def _total(findings: list[tuple[float, Clue, str]]) -> float:
    """Clues from one source repeat each other, so each counts for less than the one before."""
    by_source = defaultdict(list)
    for points, clue, _ in findings:
        by_source[clue.source].append(points)
    return math.fsum(
        points * (0.3 if source == ClueSource.RUN else 0.7) ** n
        for source, found in by_source.items()
        for n, points in enumerate(sorted(found, reverse=True))
    )


def _prior(change: CommitDiff, fixed: bool) -> float:
    if not fixed:
        return 1
    files = len(code_files(change))
    return (1.3 if _FIX.search(change.subject) else 1) / (1 + math.log1p(files / 5))


def _places(change: CommitDiff, scopes: set[str], quotes: list[str]) -> set[str]:
    places = {file_key(file.path) for file in code_files(change)}
    places |= {key for scope in scopes if scope[-1] != ":" for key in scope_keys(scope)}
    texts = (diff_of_code(change), change.body) if quotes else ()
    if any(quote in text for quote in quotes for text in texts):
        places.add(ERROR_TEXT)
    return places


def _quotes(error: str) -> list[str]:
    """Runs of plain words, which the source holds as they are; values are filled in between."""
    runs = [run.split() for run in re.findall(r"[A-Za-z_]+(?: [A-Za-z_]+){2,}", error[:500])]
    return [" ".join(run[n : n + 4]) for run in runs for n in range(max(len(run) - 3, 1))]


def _reason(findings: list[tuple[float, Clue, str]]) -> str:
    best = sorted(findings, key=lambda finding: (-finding[0], finding[1].key))
    phrases: dict[str, str] = {}
    for points, clue, part in best:
        if len(phrases) < 3 and points >= best[0][0] / 4:
            phrases.setdefault(clue.shown.lower(), _phrase(clue, part))
    return joined(*phrases.values(), separator="; ") or Suspicion.IN_RANGE()


def _phrase(clue: Clue, part: str) -> str:
    if clue.key == ERROR_TEXT:
        return Suspicion.ERROR_TEXT()
    if part == "places":
        where = {
            ClueSource.RUN: Suspicion.RUNS,
            ClueSource.TRACE: Suspicion.IN_TRACE,
            ClueSource.LOCATION: Suspicion.LOCATED,
        }
        return where.get(clue.source, Suspicion.HOME_OF_PASS)(place=clue.shown)
    return Suspicion.WORD(word=clue.shown, source=clue.source.value, part=part)
