"""Connections, transactions and migrations."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.orm import Session

from bot.settings import Settings
from workers.errors import BadInput, Outage

MIGRATIONS = Path(__file__).parent / "migrations"
WAIT_SECONDS = 5
"""For a lock or a connection: short enough to answer a webhook inside GitHub's ten seconds."""


def database_url(settings: Settings) -> URL:
    if not settings.database_url:
        settings.home.mkdir(parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(settings.home / "tvm-repro.sqlite"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database:
        return url
    raise BadInput(
        "TVM_REPRO_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH. "
        "Unset it to use the embedded database."
    )


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """For a command that a person ran: name the setting to look at."""
    try:
        yield
    except (DBAPIError, OSError) as error:
        name = "TVM_REPRO_DATABASE_URL" if settings.database_url else "TVM_REPRO_HOME"
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise BadInput(f"The database cannot be used: {cause}. Check {name}.") from None


class Database:
    """Writers take turns, on PostgreSQL as on SQLite, so a check holds until its commit."""

    def __init__(self, settings: Settings) -> None:
        url = database_url(settings)
        self._sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            pool_pre_ping=not self._sqlite,
            hide_parameters=True,
            connect_args={"timeout" if self._sqlite else "connect_timeout": WAIT_SECONDS},
        )
        if self._sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)
        # Threads queue here, so that only one of them at a time asks for the database's lock.
        self._turn = threading.Lock()
        self._migrate()

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        if not self._turn.acquire(timeout=WAIT_SECONDS / 2):
            raise OperationalError(None, None, TimeoutError("the database is busy"))
        try:
            with Session(self.engine, expire_on_commit=False) as session, session.begin():
                if self._sqlite:
                    _lock_sqlite(session.connection())
                else:
                    session.execute(text(f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"))
                    session.execute(text("SELECT pg_advisory_xact_lock(hashtext('tvm-repro'))"))
                yield session
        finally:
            self._turn.release()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see one moment, and hold up no writer."""
        isolate = "BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self.engine.connect() as connection:
            connection.execute(text(isolate))
            yield connection

    def empty_journal(self) -> None:
        """SQLite's write-ahead log still holds the pages that a deletion overwrote."""
        if self._sqlite:
            with self.engine.connect() as connection:
                # It waits only briefly for readers, since it holds up writers meanwhile.
                connection.exec_driver_sql("PRAGMA busy_timeout = 200")
                busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")
            if busy:
                raise Outage("The database's journal is emptied as soon as nothing reads it.")

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        newest = newest_revision()
        with self.engine.connect() as connection:
            current = _revision(connection)
        if current > newest:
            raise BadInput("The database was written by a newer tvm-repro. Upgrade this one.")
        if current < newest:
            with self.write() as session:
                upgrade(session.connection())


def upgrade(connection: Connection, revision: str = "head") -> None:
    # Alembic is large, and most starts do not need it.
    from alembic import command, config

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(alembic, revision)


def newest_revision() -> str:
    return max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")) or "")


def _lock_sqlite(connection: Connection) -> None:
    """Ask every 2 ms. SQLite's own waits grow to 100 ms, and a busy writer starves the rest."""
    deadline = time.monotonic() + WAIT_SECONDS
    connection.exec_driver_sql("PRAGMA busy_timeout = 2")
    try:
        while True:
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                if "locked" not in str(error.orig) or time.monotonic() > deadline:
                    raise
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")


def _prepare_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    pragmas = (
        "journal_mode = WAL",
        "synchronous = FULL",
        "foreign_keys = ON",
        "secure_delete = ON",
    )
    for pragma in pragmas:
        connection.execute(f"PRAGMA {pragma}")
