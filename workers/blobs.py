"""Files by content hash, in a folder or on S3."""

import hashlib
import shutil
import uuid
from pathlib import Path

from workers.errors import Fault
from workers.model.value import Blob
from workers.settings import WorkerSettings


class BlobStore:
    def __init__(self, settings: WorkerSettings) -> None:
        self._folder = settings.home / "files"
        self._folder.mkdir(parents=True, exist_ok=True)

    def put(self, content: bytes | Path) -> Blob:
        partial = self._folder / f"{uuid.uuid4().hex}.part"
        if isinstance(content, Path):
            shutil.copyfile(content, partial)
        else:
            partial.write_bytes(content)
        with partial.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        blob = Blob(sha256=digest, size=partial.stat().st_size)
        partial.replace(self._folder / digest)
        return blob

    def path(self, blob: Blob) -> Path:
        """A local copy, to be read and never changed."""
        path = self._folder / blob.sha256
        if not path.exists():
            raise Fault(f"The file {blob.sha256} is not in the store.")
        return path
