"""Jobs that waited while every job was an issue's are kept, each with its own type."""

import json
from contextlib import closing

from sqlalchemy import MetaData, create_engine, select

from bot.service.payloads import ReviewComment
from bot.store import ComparisonJob, IssueJob, Job, PullRequestJob, Store
from bot.store.database import database_url, upgrade
from workers.model.changes import Part
from workers.model.order import ComparisonOrder, ReviewOrder

STORED = [{"repository": "a/b", "number": 1, "case": {}, "findings": {"verdict": "present"}}]
ORDER = {"case": {}, "findings": None, "change": None, "stored": STORED, "part": None}
PART = {"old": "0.25.0", "new": "0.26.0", "tests": ["test_abs"]}
ISSUE, PULL = ({"repository_id": 7, "repository": "a/b", "number": number} for number in (1, 2))
OLD_JOBS = [
    (ISSUE, "look", {"start": True, "pull_request": False}),
    (ISSUE, "reply", {"key": "1", "text": "Muted."}),
    (PULL, "look", {"start": True, "pull_request": True}),
    (PULL, "reply", {"key": "2", "text": "Refused."}),
    (PULL, "review", {"order": ORDER | {"stage": "review", "change": "#2"}}),
    (PULL, "post-review", {"text": "It breaks nothing.", "is_news": False, "command_id": 9}),
    (
        {"repository_id": 0, "repository": "0.26.0", "number": 5},
        "compare",
        {"order": ORDER | {"stage": "compare", "part": PART}},
    ),
]


def write_old_rows(settings):
    engine = create_engine(database_url(settings))
    with engine.begin() as connection:
        upgrade(connection, "0002")
        (old := MetaData()).reflect(connection)

        def insert(name, /, **values):
            required = (c for c in old.tables[name].c if not c.nullable and c.name != "id")
            blank = {column.name: column.type.python_type() for column in required}
            connection.execute(old.tables[name].insert().values(blank | values))

        insert("investigations", **ISSUE)
        insert("pull_requests", **PULL, head="a" * 40)
        insert("marks", name="repository:a/b", value="7")
        for key, kind, payload in OLD_JOBS:
            text = json.dumps(payload, separators=(",", ":"))
            insert("jobs", **key, kind=kind, payload=text, state="waiting")
    engine.dispose()


def test_waiting_jobs_are_kept(bot_settings):
    write_old_rows(bot_settings)
    with closing(Store(bot_settings)) as store, store.read() as session:
        found = list(session.scalars(select(Job).filter_by(state="waiting").order_by(Job.id)))
        assert list(map(type, found)) == [*[IssueJob] * 2, *[PullRequestJob] * 4, ComparisonJob]
        *_, review, post, part = found
        order = ReviewOrder.model_validate_json(review.payload)
        assert (order.pull_request.repository, order.pull_request.head) == ("a/b", "a" * 40)
        assert [each.name for each in order.stored] == ["a/b#1"]
        assert ReviewComment.model_validate_json(post.payload).command_id == 9
        assert (part.release, part.part_id) == ("0.26.0", 5)
        assert ComparisonOrder.model_validate_json(part.payload).part == Part(**PART)
