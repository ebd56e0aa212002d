"""Downloads for an issue that may have been read before."""

from collections.abc import Iterable

from bot.downloads import Downloader
from bot.downloads.limits import Unavailable
from bot.settings import Settings
from bot.store.tables import Downloads
from workers.blobs import BlobStore
from workers.model.case import Case, CaseFile


class RememberingDownloader(Downloader):
    """A link that has died since it was last read must not turn a finding into `needs-info`."""

    def __init__(self, settings: Settings, known: Iterable[Downloads | Case | None]) -> None:
        """For each link, the first of `known` that has files from it is used."""
        super().__init__(BlobStore(settings), links=settings.links, fetch=settings.fetch)
        self._known = [each.files for each in known if each]
        self._answers: dict[str, list[CaseFile] | Unavailable] = {}

    @property
    def downloads(self) -> Downloads:
        given = (answer for answer in self._answers.values() if isinstance(answer, list))
        return Downloads(files=tuple(file for files in given for file in files))

    @property
    def missed_a_link(self) -> bool:
        return any(isinstance(answer, Unavailable) for answer in self._answers.values())

    def download(self, url: str) -> list[CaseFile]:
        """Each link is asked once, however often the report is read."""
        if url not in self._answers:
            self._answers[url] = self._ask(url)
        if isinstance(answer := self._answers[url], Unavailable):
            raise answer
        return answer

    def _ask(self, url: str) -> list[CaseFile] | Unavailable:
        try:
            return super().download(url)
        except Unavailable as error:
            from_link = ([file for file in files if file.link == url] for files in self._known)
            kept = next(filter(None, from_link), [])
            return kept if kept and all(self.blobs.has(file.blob) for file in kept) else error


class OfflineDownloader(RememberingDownloader):
    """Gives only what is stored already."""

    def _download(self, url: str) -> list[CaseFile]:
        raise Unavailable("the link was not fetched")
