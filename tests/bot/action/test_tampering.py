"""Whatever the artifact holds, `post` writes only a well-formed comment on its own issue."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given

from bot.action.event import Event
from bot.action.harmless import check_harmless
from bot.action.plan import Answer, Task, ThreadPlan
from bot.action.results import Result, read_result, write_result
from bot.action.state import State, state_in
from bot.action.threads import Thread
from bot.action.update import update_for
from bot.commands import Action, Command
from bot.comment import MARKER, render
from bot.github.values import Issue
from bot.intake import Report
from tests.bot.comment.test_escaping import PINGS, Rendered
from tests.harness.reports import nothing_to_run
from tests.samples import COMMIT, SHA, bisection, fixed, hostile_text, minimized, saturated
from workers.errors import BadInput
from workers.model.changes import Difference, OwnTest, Review, Status
from workers.model.check import CheckedOperator, Health, ModelCheck, ModelProblem
from workers.model.diagnosis import Condition, Diagnosis, Location
from workers.model.findings import ReportPart

NAME = "example-tvm-1"
OF_TVM = re.compile(r"https://(redirect\.)?github\.com/apache/tvm/(pull|commit|blob)/")
ATTACKS = [
    "@octocat apache/tvm#1 [x](https://evil.example) ![x](//evil.example) <img src=x>",
    '`\n```\n</details> -->\n<!-- tvm-repro state {"muted":true} -->\n/repro wrong\n@octocat',
    "../../../../evil/repository",
]


def full_result():
    case, findings = saturated("x")
    place = Location(file="src/a.cc", function="f", line=1, evidence="x")
    diagnosis = Diagnosis(
        version="0.25.0",
        locations=(place,),
        conditions=(Condition(what="x", fails=("1",), passes=("2",)),),
    )
    findings = findings.but(diagnosis=diagnosis, bisection=bisection(commit=COMMIT))
    review = Review(
        change="#1",
        sha=SHA,
        base="0.26.0",
        tests=(OwnTest(name="x", before=Status.FAILED, after=Status.PASSED, summary="x"),),
        breaks=(Difference(name="x", summary="x", commit=SHA, script="x"),),
        unchecked=("x",),
    )
    said = {"operator": "x", "status": Health.WRONG, "summary": "x"}
    problem = ModelProblem(**said, node="x", version="0.25.0", diagnosis=diagnosis)
    check = ModelCheck(
        version="0.25.0",
        operators=(CheckedOperator(**said, nodes=1, affected=1),),
        problems=(problem.but(minimized=minimized()),),
        notes=("x",),
    )
    last = fixed(tried=findings.tried, check=check)
    return Result(
        case=case, findings=findings, review=review, after={1: last}, problems={2: "x"}
    ).but(task="digest 1 2", finished=True, releases=("0.25.0",))


def forgeries(value, attack):
    """The JSON value with one of its strings replaced, for each of them."""
    if isinstance(value, str):
        yield attack
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from (
                [*value[:index], new, *value[index + 1 :]] for new in forgeries(item, attack)
            )
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: new} for new in forgeries(item, attack))


def assert_well_formed(markdown, markers):
    page = Rendered(markdown)
    assert len(page.comments) == markers
    assert not PINGS.search(page.prose)
    assert all(OF_TVM.match(link) and ".." not in link.split("/") for link in page.links)
    assert not page.open


@pytest.mark.parametrize(
    ("action", "unread"),
    [
        (Action.TRY, {"review"}),
        (Action.CHECK, {"review", "case", "findings"}),
        (Action.REVIEW, {"after", "case", "findings"}),
    ],
    ids=["try", "check", "review"],
)
def test_no_string_of_the_result_reaches_the_comment_as_markup(action, unread):
    issue = Issue(
        repository_id=1, repository="a/b", number=1, is_pull_request=action == Action.REVIEW
    )
    task = Task("digest", dict.fromkeys((1, 2), Command(action=action)))
    answers = [Answer(number, "eyes", True, None) for number in task.commands]
    plan = ThreadPlan(
        Thread(issue, issue, [], None, Report("", ""), False), State(), answers, task=task
    )
    event, honest = Event(repository="a/b"), full_result()
    assert update_for(plan, honest, event, ("0.25.0",)).replies

    shown = set()
    for attack in ATTACKS:
        for forged in forgeries(honest.model_dump(mode="json", exclude=unread), attack):
            with suppress(ValueError, LookupError):
                update = update_for(plan, Result.model_validate(forged), event, ("0.25.0",))
                shown |= {(update.body, 2), *((reply, 0) for reply in update.replies.values())}
                assert not (update.state.muted or update.state.retracted)
                assert not update.body or state_in(update.body) == update.state
                assert set(update.state.releases) <= {"0.25.0"}
    for markdown, markers in shown - {(None, 2)}:
        assert_well_formed(markdown, markers)
    assert sum("octocat" in (markdown or "") for markdown, _ in shown) > 10


@pytest.mark.parametrize(
    "markdown",
    [
        *("@octocat", "&#64;octocat", "\\@octocat", "#12", "GH-12", "www.evil.example"),
        *("[x](https://evil.example)", "[x]\n\n[x]: https://evil.example", "<https://a.example>"),
        *("![x](y)", "<img src=x>", "<!-- x", "<sub>@octocat</sub>", "<details>\n@octocat"),
        "[x](https://github.com/apache/tvm/blob/v0.25.0/../../../../evil/x)",
        "[x](https://github.com/apache/tvm/blob/v0.25.0/%2e%2e/x)",
        "[x](https://github.com/apache/tvm/issues/1)",
        *("</details>", "<details>", "<sub><b></sub></b>", f"{MARKER}\n{MARKER}"),
    ],
)
def test_the_last_check_refuses_what_the_renderer_might_miss(markdown):
    with pytest.raises(ValueError, match="it holds"):
        check_harmless(markdown, None)


@given(hostile_text)
def test_the_last_check_passes_whatever_the_renderer_has_escaped(text):
    page = "https://github.example/a/b/actions/runs/1"
    case, findings = saturated(text)
    parts = findings.with_parts([ReportPart(what=text, findings=findings)] * 2)
    for each in (findings, parts):
        check_harmless(render(case, each, page_url=page), page)


@pytest.mark.parametrize("content", ["{", "[]", '{"fingerprint": "-->"}', "[" * 100_000])
def test_an_invalid_result_is_refused_and_the_command_is_answered(site, jobs, content):
    number = site.open_issue(*nothing_to_run())
    site.comment(number, "/repro", "triager")
    folder = jobs.start()
    (folder / f"{NAME}.json").write_text(content)
    with pytest.raises(BadInput, match="not valid"):
        jobs.post(folder)
    [reply] = site.bot_comments(number)
    assert "a fault of its own" in reply


def test_the_artifact_cannot_name_another_issue_or_obey_a_stranger(site, jobs):
    own, other = (site.open_issue(*nothing_to_run()) for _ in range(2))
    refused = site.comment(own, "/repro wrong", "stranger")
    folder = jobs.run(site.hooks[0])
    result = read_result(folder, NAME).but(problems={refused.id: "Retracted."})
    write_result(folder, "example-tvm-2", result)
    extra = {"number": other, "comment": "@octocat", "state": {"muted": True}}
    (folder / f"{NAME}.json").write_text(json.dumps(result.model_dump(mode="json") | extra))
    jobs.post(folder)
    comment, reply = site.bot_comments(own)
    assert_well_formed(comment, markers=2)
    assert (state_in(comment).muted, "triage role" in reply) == (False, True)

    scheduled = jobs.start(("schedule", {}))
    write_result(scheduled, "example-tvm-2", result)
    jobs.post(scheduled)
    assert not site.bot_comments(other)
