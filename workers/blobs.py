"""Files by content hash, in a folder or on S3."""

import hashlib
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from workers.errors import BadInput, Fault, Outage
from workers.model.value import Blob
from workers.settings import WorkerSettings

IN_USE_SECONDS = 24 * 3600
"""A file stored or read this recently may belong to a running job, and is never evicted."""
_OURS = re.compile(r"[0-9a-f]{64}|[0-9a-f]{32}\.part")


class _Stored(NamedTuple):
    used_at: float
    size: int
    name: str


class BlobStore:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        place = (settings.files_url or "").removeprefix("file://")
        self._bucket = place.rstrip("/") if place.startswith("s3://") else None
        if "://" in place and not self._bucket:
            raise BadInput("TVM_REPRO_FILES_URL must be a folder or s3://bucket/prefix.")
        self.folder = Path(place) if place and not self._bucket else settings.home / "files"
        """The store itself; with S3, this machine's copies."""
        self.folder.mkdir(parents=True, exist_ok=True)

    def put(self, content: bytes | Path) -> Blob:
        with self.scratch() as partial:
            if isinstance(content, Path):
                shutil.copyfile(content, partial)
            else:
                partial.write_bytes(content)
            blob = _measure(partial)
            if self._bucket:
                with self._s3() as s3:
                    s3.put_file(str(partial), f"{self._bucket}/{blob.sha256}")
            partial.replace(self.folder / blob.sha256)
        return blob

    def path(self, blob: Blob) -> Path:
        """A local copy, to be read and never changed."""
        path = self.folder / blob.sha256
        if self._bucket and not path.exists():
            with self.scratch() as partial, self._s3() as s3:
                s3.get_file(f"{self._bucket}/{blob.sha256}", str(partial))
                if _measure(partial).sha256 != blob.sha256:
                    raise Fault(f"The stored file {blob.sha256} is damaged.")
                partial.replace(path)
        if not path.exists():
            raise Fault(f"The file {blob.sha256} is not in the store.")
        with suppress(OSError):  # The folder may be mounted read-only.
            os.utime(path)
        return path

    def has(self, blob: Blob) -> bool:
        """Whether every machine can still get it."""
        if not self._bucket:
            return (self.folder / blob.sha256).exists()
        with self._s3() as s3:
            return bool(s3.exists(f"{self._bucket}/{blob.sha256}"))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A free name for a file or a folder. What a killed process leaves there is evicted."""
        name = f"{uuid.uuid4().hex}.part"
        try:
            yield self.folder / name
        finally:
            self._unlink(name)

    def remove(self, hashes: Collection[str]) -> None:
        for name in hashes:
            if self._bucket:
                with self._s3() as s3:
                    s3.rm_file(f"{self._bucket}/{name}")
            self._unlink(name)

    def evict(self, needed: Collection[str] | None) -> None:
        """Shrink to the size cap, oldest first, sparing the `needed` hashes.

        A worker cannot know what is needed: it passes None, and drops only its copies from S3.
        """
        if self._bucket:
            self._shrink(self._local(), (), self._unlink)
            if needed is not None:
                with self._s3() as s3:
                    self._shrink(
                        self._remote(s3), needed, lambda name: s3.rm_file(f"{self._bucket}/{name}")
                    )
        elif needed is not None:
            self._shrink(self._local(), needed, self._unlink)

    def _shrink(
        self, files: list[_Stored], needed: Collection[str], remove: Callable[[str], None]
    ) -> None:
        files = [file for file in files if _OURS.fullmatch(file.name)]
        excess = sum(file.size for file in files) - (self._settings.files_mb << 20)
        for file in sorted(files):
            idle = file.used_at < time.time() - IN_USE_SECONDS
            if idle and file.name not in needed and (excess > 0 or file.name.endswith(".part")):
                remove(file.name)
                excess -= file.size

    def _local(self) -> list[_Stored]:
        files = []
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append(_Stored(status.st_mtime, status.st_size, path.name))
        return files

    def _unlink(self, name: str) -> None:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).unlink(missing_ok=True)

    def _remote(self, s3: Any) -> list[_Stored]:
        return [
            _Stored(entry["LastModified"].timestamp(), entry["size"], Path(name).name)
            for name, entry in s3.find(self._bucket, maxdepth=1, detail=True).items()
        ]

    @contextmanager
    def _s3(self) -> Iterator[Any]:
        try:
            yield self._filesystem
        except Fault:
            raise
        except Exception as error:  # s3fs raises OSError, and also botocore's own kinds.
            kind = Fault if isinstance(error, FileNotFoundError) else Outage
            raise kind(
                f"The file store {self._bucket} failed ({type(error).__name__}: {error}). Check "
                "TVM_REPRO_FILES_URL, _S3_ENDPOINT, _S3_KEY and _S3_SECRET."
            ) from error

    @cached_property
    def _filesystem(self) -> Any:
        import fsspec

        secret = self._settings.s3_secret
        return fsspec.filesystem(
            "s3",
            endpoint_url=self._settings.s3_endpoint or None,
            key=self._settings.s3_key or None,
            secret=secret.get_secret_value() if secret else None,
            use_listings_cache=False,
        )


def _measure(path: Path) -> Blob:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        os.fsync(file.fileno())
    return Blob(sha256=digest, size=path.stat().st_size)
