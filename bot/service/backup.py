"""One archive of the database and the stored files, restorable on either kind of database."""

import json
import re
import shutil
import zipfile
import zlib
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile

from alembic.util import CommandError
from sqlalchemy import Boolean, Connection, MetaData, Table, column, func, insert, select, table
from sqlalchemy.sql.expression import TableClause

from bot.settings import Settings
from bot.store import Store, tables
from bot.store.database import newest_revision, upgrade
from workers.blobs import BlobStore
from workers.errors import BadInput

_FILE = re.compile(r"[0-9a-f]{64}")


def back_up(store: Store, settings: Settings, destination: Path) -> None:
    """Safe while the bot runs: the rows are one snapshot, and a stored file never changes."""
    partial = destination.with_name(f"{destination.name}.part")
    try:
        partial.touch(0o600)
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("revision", newest_revision())
            with store.snapshot() as connection:
                for each in tables.Table.metadata.sorted_tables:
                    _write_rows(archive, connection, each)
            if not (settings.files_url or "").startswith("s3://"):
                for file in BlobStore(settings).folder.iterdir():
                    if _FILE.fullmatch(file.name):
                        with suppress(FileNotFoundError):  # Evicted meanwhile.
                            archive.write(file, f"files/{file.name}")
        partial.replace(destination)
    except OSError as error:
        raise BadInput(f"Cannot write {destination}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def restore(store: Store, settings: Settings, source: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            revision = archive.read("revision").decode()
            if revision > newest_revision():
                raise BadInput(f"{source} was written by a newer tvm-repro. Upgrade this one.")
            with store.write() as session:
                if session.scalar(select(tables.Investigation.id).limit(1)):
                    raise BadInput(
                        "The database already holds investigations. Restore into an empty one."
                    )
                _read_tables(archive, session.connection(), revision)
                _read_files(archive, BlobStore(settings))
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error, CommandError) as error:
        raise BadInput(f"Cannot restore {source}: {error}") from None
    store.update_index()


def _plain(stored: Table) -> TableClause:
    """The table with its JSON left as text."""
    columns = (column(c.name, c.type if isinstance(c.type, Boolean) else None) for c in stored.c)
    return table(stored.name, *columns)


def _write_rows(archive: zipfile.ZipFile, connection: Connection, stored: Table) -> None:
    with archive.open(f"{stored.name}.jsonl", "w", force_zip64=True) as lines:
        for row in connection.execute(select(_plain(stored)).execution_options(yield_per=100)):
            lines.write(json.dumps(row._asdict()).encode() + b"\n")


def _read_tables(archive: zipfile.ZipFile, connection: Connection, revision: str) -> None:
    """Fill the tables as they were at the backup's revision, and then migrate them."""
    tables.Table.metadata.drop_all(connection)
    connection.exec_driver_sql("DROP TABLE alembic_version")
    upgrade(connection, revision)
    as_they_were = MetaData()
    as_they_were.reflect(connection, only=lambda name, _: name in tables.Table.metadata.tables)
    for each in as_they_were.sorted_tables:
        _read_rows(archive, connection, each)
    upgrade(connection)


def _read_rows(archive: zipfile.ZipFile, connection: Connection, stored: Table) -> None:
    with archive.open(f"{stored.name}.jsonl") as lines:
        while batch := [json.loads(line) for line in islice(lines, 100)]:
            connection.execute(insert(_plain(stored)), batch)
    if connection.dialect.name == "postgresql" and "id" in stored.c:
        sequence = func.pg_get_serial_sequence(stored.name, "id")
        connection.execute(select(func.setval(sequence, func.max(stored.c.id))))


def _read_files(archive: zipfile.ZipFile, blobs: BlobStore) -> None:
    for name in archive.namelist():
        if name.startswith("files/"):
            with NamedTemporaryFile(dir=blobs.folder) as copy, archive.open(name) as member:
                shutil.copyfileobj(member, copy)
                copy.flush()
                blobs.put(Path(copy.name))
