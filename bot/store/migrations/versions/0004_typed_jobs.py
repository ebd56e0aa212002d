"""A job says whether it is about an issue, a pull request or a comparison."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_SAME_THREAD = "{0}.repository_id = jobs.repository_id AND {0}.number = jobs.number"


def upgrade() -> None:
    op.add_column(
        "pull_requests", sa.Column("open", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    with op.batch_alter_table("jobs") as jobs:
        jobs.add_column(sa.Column("subject", sa.Text(), nullable=False, server_default="issue"))
        jobs.add_column(sa.Column("release", sa.Text()))
        jobs.add_column(sa.Column("part_id", sa.Integer()))
        for name in ("repository_id", "repository", "number"):
            jobs.alter_column(name, nullable=True)
    # A part of a comparison had its release and its id where an issue has its name and number.
    op.execute(
        "UPDATE jobs SET subject = 'comparison', \"release\" = repository, part_id = number, "
        "repository_id = NULL, repository = NULL, number = NULL WHERE kind = 'compare'"
    )
    # A reply was known to be for a pull request only by its having no investigation.
    op.execute(
        "UPDATE jobs SET subject = 'pull-request' WHERE kind IN ('review', 'post-review') "
        "OR (kind = 'look' AND payload LIKE '%\"pull_request\"_true%') "
        "OR (kind IN ('reply', 'react') AND NOT EXISTS "
        f"(SELECT 1 FROM investigations WHERE {_SAME_THREAD.format('investigations')}))"
    )
    _rewrite_orders(op.get_bind())


def _rewrite_orders(connection: sa.Connection) -> None:
    waiting = sa.text(
        "SELECT jobs.id, jobs.repository, jobs.number, head, kind, payload FROM jobs "
        f"LEFT JOIN pull_requests ON {_SAME_THREAD.format('pull_requests')} "
        "WHERE kind IN ('review', 'compare', 'post-review') AND payload != '{}'"
    )
    for job in connection.execute(waiting).all():
        old = json.loads(job.payload)
        if job.kind == "review":
            pull = {"repository": job.repository, "number": job.number, "head": job.head}
            new = {"pull_request": pull, "stored": old["order"]["stored"]}
        elif job.kind == "compare":
            new = {name: old["order"][name] for name in ("part", "stored")}
        else:  # The comment's text is now made from the stored review.
            new = {name: old[name] for name in ("is_news", "command_id")}
        payload = json.dumps(new, separators=(",", ":"))
        update = sa.text("UPDATE jobs SET payload = :payload WHERE id = :id")
        connection.execute(update, {"payload": payload, "id": job.id})
