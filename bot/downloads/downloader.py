"""One link in, its files out: fetched, checked, unpacked and stored by content."""

import dataclasses
import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter, ValidationError

from bot.downloads import hosts
from bot.downloads.archives import safe_name, unpack
from bot.downloads.limits import SEND_SMALLER, Limits, Unavailable
from bot.downloads.network import Network
from bot.settings import Settings
from repro_templates.formats import FORMATS, by_content
from workers.blobs import BlobStore
from workers.errors import BadInput, Fault
from workers.model.case import CaseFile

_FILES = TypeAdapter(list[CaseFile])
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|!--|\?xml)", re.IGNORECASE)
_ATTACHED_AS = ("", ".txt", ".log", ".zip")
"""GitHub refuses most suffixes on an attachment, so people put one of these on it."""
_SUFFIXES = (*(each.suffix for each in FORMATS.values()), ".py", ".ipynb", ".npz", ".npy")


class Downloader:
    def __init__(
        self,
        blobs: BlobStore,
        *,
        links: Mapping[str, Path] | None = None,
        fetch: bool = True,
        limits: Limits | None = None,
        stand_in: str | None = None,
        network: Network | None = None,
    ) -> None:
        """`links` serves URLs from local files; without `fetch` every other link is dead.

        `network` is that of the settings, unless it is given.
        `stand_in` is a test's loopback server, asked for `/HOST/PATH` in place of any https URL.
        """
        self.blobs = blobs
        self.limits = limits or Limits()
        self._links = dict(links or {})
        self._fetch = fetch
        self._stand_in = stand_in
        self._network = network or _network(Settings())

    def wants(self, url: str) -> bool:
        return url in self._links or hosts.holds_files(url)

    def download(self, url: str) -> list[CaseFile]:
        """Raises Unavailable. A link whose content cannot change is fetched only once."""
        if url in self._links or not self._fetch or not hosts.never_changes(url):
            return self._download(url)
        record = self.blobs.folder / f"{hashlib.sha256(url.encode()).hexdigest()}.link"
        with suppress(FileNotFoundError, ValidationError):
            files = _FILES.validate_json(record.read_bytes())
            if all(self.blobs.has(file.blob) for file in files):
                return files
        files = self._download(url)
        record.write_bytes(_FILES.dump_json(files))
        return files

    def _download(self, url: str) -> list[CaseFile]:
        with self.blobs.scratch() as folder:
            folder.mkdir()
            files = []
            for offered, path in self._obtain(url, folder).items():
                _refuse_stand_ins(path)
                name = safe_name(PurePosixPath(offered).name) or "download"
                for member, content in unpack(name, path, folder, self.limits).items():
                    blob = self.blobs.put(content)
                    files.append(CaseFile(name=_true_name(member, content), blob=blob, link=url))
            return files

    def _obtain(self, url: str, folder: Path) -> dict[str, Path]:
        if path := self._links.get(url):
            if not path.is_file():
                raise BadInput(f"{path}, given for the link {url}, is not a file.")
            return {hosts.file_name(url) or path.name: path}
        if not self._fetch:
            raise Unavailable("the link could not be fetched")
        request = {
            "link": url,
            "folder": str(folder.absolute()),
            "limits": dataclasses.asdict(self.limits),
            "stand_in": self._stand_in,
            "network": dataclasses.asdict(self._network),
        }
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "bot.downloads.fetch"],
                input=json.dumps(request),
                capture_output=True,
                encoding="utf-8",
                timeout=self.limits.seconds,
            )
        except subprocess.TimeoutExpired:
            cause = f"the download took longer than {self.limits.seconds:g} s"
            raise Unavailable(cause, f"use a faster host, or {SEND_SMALLER}") from None
        if done.returncode:
            raise Fault(f"The downloader failed: {done.stderr.strip()[-300:]}")
        answer = json.loads(done.stdout)
        if "files" not in answer:
            raise Unavailable(answer["cause"], answer["remedy"])
        return {name: Path(path) for name, path in answer["files"].items()}


def forget_links(blobs: BlobStore, hashes: Collection[str]) -> None:
    """Remove the records of the links that gave any of these files."""
    for record in blobs.folder.glob("*.link"):
        text = record.read_text("utf-8")
        if any(each in text for each in hashes):
            record.unlink()


def _network(settings: Settings) -> Network:
    proxy, bundle = settings.download_proxy, settings.download_ca_bundle
    return Network(proxy.get_secret_value() if proxy else None, str(bundle) if bundle else None)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def _refuse_stand_ins(path: Path) -> None:
    head = _head(path)
    if not head:
        raise Unavailable("the file is empty")
    if _WEB_PAGE.match(head):
        raise Unavailable("the link gives a web page, such as a login or a folder, not a file")
    if head.startswith(b"version https://git-lfs"):
        raise Unavailable("it is a Git LFS pointer, not the file itself")


def _true_name(name: str, path: Path) -> str:
    stem, suffix = PurePosixPath(name).with_suffix(""), PurePosixPath(name).suffix
    if suffix == ".txt" and stem.suffix in _SUFFIXES:
        return str(stem)
    if suffix in _ATTACHED_AS and (found := by_content(_head(path))):
        return str(stem).removesuffix(found.suffix) + found.suffix
    return name
