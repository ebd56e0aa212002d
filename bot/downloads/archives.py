"""Unpack zip, tar and gz by their content, never writing under a name that they choose."""

import bz2
import gzip
import lzma
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from bot.downloads.limits import MEGABYTE, SEND_SMALLER, Limits, Unavailable
from repro_templates.formats import by_content

_COMPRESSED: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_OTHER_FORMATS = {b"7z\xbc\xaf": "7z", b"Rar!": "RAR"}
# These are zips inside, but a script opens them whole.
_KEPT_WHOLE = (".npz", ".pt", ".pth", ".pt2", ".keras", ".bin", ".pkl", ".ckpt", ".whl")
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, ValueError, NotImplementedError, RecursionError),
)
_SEND_AGAIN = "pack the files again as a plain zip, and attach that"


def unpack(name: str, path: Path, folder: Path, limits: Limits) -> dict[str, Path]:
    """The files in `path` by relative name, stored in `folder`. Any other file is itself."""
    try:
        files = dict(_Unpacker(folder, limits).files(name, path))
    except (*_DAMAGE, OSError) as error:
        if getattr(error, "errno", None) not in (None, 22):  # our disk, not their archive
            raise
        raise Unavailable("the archive is damaged or cut short", _SEND_AGAIN) from error
    if not files:
        raise Unavailable("the archive holds no files", _SEND_AGAIN)
    return files


def safe_name(name: str) -> str | None:
    """The name as a relative path, unless it would leave the working folder."""
    path = PurePosixPath(name.replace("\\", "/"))
    parts = path.parts
    if not parts or path.is_absolute() or ".." in parts or parts[0].endswith(":"):
        return None
    usable = name.isprintable() and len(name) < 1000 and all(len(p.encode()) < 250 for p in parts)
    return str(path) if usable else None


class _Unpacker:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder, self._limits = folder, limits
        self._room = limits.size

    def files(self, name: str, path: Path, inflated: bool = False) -> Iterator[tuple[str, Path]]:
        with path.open("rb") as file:
            head = file.read(512)
        opener = next((o for magic, o in _COMPRESSED.items() if head.startswith(magic)), None)
        if head.startswith(b"PK") and by_content(head):
            yield name, path  # A model that is a zip inside, whatever it was named.
        elif opener and not inflated:
            with opener(path) as stream:
                plain = self._copy(stream)
            self._room = self._limits.size
            stem = name.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz")
            yield from self.files(stem, plain, inflated=True)
        elif head.startswith(b"PK") and head[2:3] in b"\x03\x05" and not name.endswith(_KEPT_WHOLE):
            yield from self._zip(path)
        elif head[257:262] == b"ustar":
            yield from self._tar(path)
        elif kind := next((k for m, k in _OTHER_FORMATS.items() if head.startswith(m)), None):
            raise Unavailable(f"it is a {kind} archive, which the bot cannot open", _SEND_AGAIN)
        elif name.endswith((".zip", ".tgz", ".tar", ".gz")):
            raise Unavailable("it is not the archive that its name says", _SEND_AGAIN)
        else:
            yield name, path

    def _zip(self, path: Path) -> Iterator[tuple[str, Path]]:
        # zipfile reads the whole index into memory, so its entries are counted first.
        with path.open("rb") as file:
            entries = sum(c.count(b"PK\x01\x02") for c in iter(lambda: file.read(MEGABYTE), b""))
        self._count(entries // 20)  # stored .npz files bring entries of their own
        with zipfile.ZipFile(path) as archive:
            self._count(len(archive.infolist()))
            for member in archive.infolist():
                if member.flag_bits & 1:
                    raise Unavailable("the archive needs a password", _SEND_AGAIN)
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # zipfile inflates the other methods with no bound on memory.
                    raise Unavailable("the zip uses an unusual compression method", _SEND_AGAIN)
                is_link = stat.S_ISLNK(member.external_attr >> 16)
                regular = not (member.filename[-1:] in ("", "/") or is_link)
                if regular and (name := self._name(member.filename)):
                    with archive.open(member) as stream:
                        yield name, self._copy(stream)

    def _tar(self, path: Path) -> Iterator[tuple[str, Path]]:
        with tarfile.open(path, "r:", tarinfo=_ShortHeader) as archive:
            for count, member in enumerate(archive, 1):
                self._count(count)
                name = member.isfile() and self._name(member.name)
                if name and (stream := archive.extractfile(member)):
                    yield name, self._copy(stream)

    def _count(self, members: int) -> None:
        if members > self._limits.members:
            raise Unavailable(
                f"the archive holds more than {self._limits.members} files",
                "attach only the files that the script needs",
            )

    def _name(self, written: str) -> str | None:
        name = safe_name(written)
        if name is None:
            raise Unavailable("the archive has a path that leads outside it", _SEND_AGAIN)
        litter = any(part == "__MACOSX" or part.startswith(".") for part in name.split("/"))
        return None if litter else name

    def _copy(self, stream: IO[bytes]) -> Path:
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as copy:
            while chunk := stream.read(MEGABYTE):
                self._room -= len(chunk)
                if self._room < 0:
                    raise Unavailable(f"unpacked, {self._limits.too_large}", SEND_SMALLER)
                copy.write(chunk)
        return Path(copy.name)


class _ShortHeader(tarfile.TarInfo):
    """tarfile reads an extended header whole, however long it claims to be."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Any:
        member = super().frombuf(buf, encoding, errors)
        if not member.isfile() and member.size > MEGABYTE:
            raise tarfile.ReadError("header too long")
        return member
