import pytest

from bot.downloads import Downloader
from bot.intake import Report, read_report
from workers.blobs import BlobStore


@pytest.fixture
def blobs(settings):
    return BlobStore(settings)


@pytest.fixture
def read(blobs, tmp_path):
    """Read a report whose links serve the given bytes; every other link is dead."""

    def read(body, title="[Bug] It fails", links=None, **more):
        served = {}
        for number, (url, content) in enumerate((links or {}).items()):
            served[url] = tmp_path / f"served-{number}"
            served[url].write_bytes(content.encode() if isinstance(content, str) else content)
        return read_report(
            Report(title, body, **more), Downloader(blobs, links=served, fetch=False)
        )

    return read
