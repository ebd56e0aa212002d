"""Which repositories are private, and which issues are locked."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "repository_names",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("repository_id", sa.BigInteger(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("read_at", sa.Double(), nullable=False),
    )
    marks = sa.table("marks", sa.column("name"), sa.column("value"))
    is_repository = marks.c.name.like("repository:%")
    name = sa.func.substr(marks.c.name, len("repository:") + 1)
    known = sa.select(name, sa.cast(marks.c.value, sa.BigInteger), sa.true(), sa.literal(0))
    columns = ("name", "repository_id", "private", "read_at")
    names = sa.table("repository_names", *map(sa.column, columns))
    op.execute(names.insert().from_select(columns, known.where(is_repository)))
    op.execute(marks.delete().where(is_repository))
    op.add_column(
        "investigations",
        sa.Column("locked", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
