"""Gather the files that a report links to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit

from bot.downloads import Downloader, Unavailable
from bot.downloads.archives import safe_name
from bot.downloads.hosts import direct_url, file_name
from bot.intake.assembly import onnx_files
from bot.intake.text.characters import decode, listed, quoted
from repro_templates.formats import FORMATS, Format, by_content, by_suffix
from workers.model.case import CaseFile
from workers.reasons.intake import Missing

MAX_TEXT = 2 << 20


@dataclass
class Attachments:
    downloader: Downloader
    files: dict[str, CaseFile] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """A sentence for each link that gave nothing, and each model that is damaged."""
    missing: list[str] = field(default_factory=list)
    _tried: set[str] = field(default_factory=set)

    def gather(self, links: Iterable[str], saved_as: Mapping[str, str] = {}) -> None:
        wanted = list(filter(self.downloader.wants, links))
        for url in wanted:
            if len(self._tried) >= self.downloader.limits.links:
                self.missing.append(Missing.TOO_MANY_LINKS(count=len(self._tried)))
                break
            try:
                files = self._download(url)
                if len(files) == 1 and (name := safe_name(saved_as.get(url, ""))):
                    renamed = name.endswith(PurePosixPath(files[0].name).suffix)
                    files = [files[0].but(name=name)] if renamed else files
                self.add(files)
            except Unavailable as error:
                entry = (
                    Missing.NAMED_FILE_UNAVAILABLE if file_name(url) else Missing.FILE_UNAVAILABLE
                )
                self.failures[url] = entry(
                    file=quoted(file_name(url)),
                    host=quoted(urlsplit(url).netloc),
                    cause=error.cause,
                    remedy=error.remedy,
                )
        for model in self.models() if wanted or not self._tried else []:
            format = by_suffix(model.name)
            if format and _is_model(self.downloader.blobs.path(model.blob), format):
                self._gather_external_data(model)
            else:
                del self.files[model.name]
                self.failures[model.name] = Missing.DAMAGED_MODEL(model=quoted(model.name))

    def add(self, files: list[CaseFile]) -> None:
        """An archive's wrapping folder is dropped, since its script runs inside that."""
        tops = {file.name.partition("/")[0] for file in files}
        wrapped = len(tops) == 1 and all("/" in file.name for file in files)
        for file in files:
            self.place(file, file.name.partition("/")[2] if wrapped else file.name)

    def place(self, file: CaseFile, name: str) -> None:
        self.files[name] = file.but(name=name)

    def models(self) -> list[CaseFile]:
        return [file for name, file in self.files.items() if by_suffix(name)]

    def text(self, file: CaseFile) -> str | None:
        if file.blob.size > MAX_TEXT:
            return None
        return decode(self.downloader.blobs.path(file.blob).read_bytes())

    def external_data(self, model: CaseFile) -> list[str]:
        """The files beside a model that hold its tensors."""
        is_onnx = by_suffix(model.name) is FORMATS["onnx"]
        return onnx_files.external_data(self.downloader.blobs.path(model.blob)) if is_onnx else []

    def _download(self, url: str) -> list[CaseFile]:
        address = direct_url(url)
        if any(
            file.link != url and direct_url(file.link) == address for file in self.files.values()
        ):
            return []
        self._tried.add(url)
        return self.downloader.download(url)

    def _gather_external_data(self, model: CaseFile) -> None:
        absent = []
        for location in self.external_data(model):
            name = str(PurePosixPath(model.name).parent / location)
            sibling = f"{model.link.partition('?')[0].rpartition('/')[0]}/{quote(location)}"
            if file := self.files.get(name) or self.files.get(location):
                self.place(file, name)
            elif sibling in self.failures:
                continue
            elif file_name(model.link) != model.name or not self._try_sibling(sibling, name):
                absent.append(location)
        if absent:
            self.missing.append(Missing.WEIGHTS(model=quoted(model.name), files=listed(absent)))

    def _try_sibling(self, url: str, name: str) -> bool:
        if len(self._tried) >= self.downloader.limits.links:
            return False
        try:
            for file in self._download(url)[:1]:
                self.place(file, name)
        except Unavailable:
            return False
        return True


def _is_model(path: Path, format: Format) -> bool:
    if format is FORMATS["onnx"]:
        return onnx_files.is_whole(path)
    with path.open("rb") as file:
        return by_content(file.read(512)) is format
