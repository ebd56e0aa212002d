"""An investigation lists all that its links gave, so that all of it can be erased."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("investigations", sa.Column("downloads", sa.Text()))
