"""Tables for reviews of pull requests and comparisons of releases."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "pull_requests",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("repository_id", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("review", sa.Text()),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.UniqueConstraint("repository_id", "number", name="one_per_pull_request"),
    )
    op.create_table(
        "comparison_parts",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("old", sa.Text(), nullable=False),
        sa.Column("new", sa.Text(), nullable=False, index=True),
        sa.Column("of_cause", sa.Boolean(), nullable=False),
        sa.Column("found", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
