"""Fetch one link. It runs as a process of its own, since only a kill ends a trickling read.

Standard input is a JSON request. The files go in its folder; standard output is JSON that
names them, or gives the cause of failure.
"""

import base64
import hashlib
import json
import math
import re
import signal
import socket
import sys
import tempfile
import time
from email.message import Message
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlencode, urljoin, urlsplit

import requests
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from requests_hardened.ip_filter import InvalidIPAddress
from requests_hardened.ip_filter_adapter import IPFilterAdapter

from bot.downloads import hosts
from bot.downloads.limits import MEGABYTE, SEND_SMALLER, TRY_LATER, Limits, Unavailable
from bot.downloads.network import Network
from bot.downloads.refusals import HostAway, refusal

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:(\w{64})\s+size (\d{1,18})")
_DRIVE_QUOTA = b"<title>Google Drive - Quota exceeded</title>"


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Otherwise requests reads a redirect's whole body, even when told not to follow it."""


class Fetcher:
    def __init__(
        self,
        folder: Path,
        limits: Limits,
        stand_in: str | None = None,
        network: Network | None = None,
    ) -> None:
        self._folder, self._limits, self._stand_in = folder, limits, stand_in
        self._link, self._room = "", limits.size
        self._session = _Session()
        self._session.trust_env = False
        self._session.headers["User-Agent"] = "tvm-repro"
        self._session.mount("http://", IPFilterAdapter(is_https_proto=False))
        self._session.mount("https://", IPFilterAdapter(is_https_proto=True))
        if stand_in:
            self._session.mount(f"{stand_in}/", IPFilterAdapter(False, allow_loopback=True))
        if network and network.proxy:
            self._session.proxies = {"https": network.proxy}
        if network and network.ca_bundle:
            bundles = map(Path, (DEFAULT_CA_BUNDLE_PATH, network.ca_bundle))
            self._session.verify = str(both := folder / "authorities.pem")
            both.write_bytes(b"\n".join(bundle.read_bytes() for bundle in bundles))

    def fetch(self, link: str) -> dict[str, Path]:
        last_start = time.monotonic() + self._limits.seconds / 2
        pauses = list(self._limits.pauses)
        while True:
            try:
                return self._try(link)
            except HostAway as away:
                pause = max(pauses.pop(0), away.seconds) if pauses else math.inf
                if time.monotonic() + pause > last_start:
                    cause = f"its host was unavailable ({away}), which is no fault of the link"
                    raise Unavailable(cause, TRY_LATER) from away
                time.sleep(pause)

    def _try(self, link: str) -> dict[str, Path]:
        self._link, self._room = link, self._limits.size
        try:
            return self._fetch(link)
        except InvalidIPAddress as error:
            raise Unavailable("it leads to an address that is not public") from error
        except requests.exceptions.SSLError as error:
            raise Unavailable("its host's certificate is not one that we trust") from error
        except requests.exceptions.ProxyError as error:
            raise HostAway("our proxy did not connect to it") from error
        except requests.exceptions.ChunkedEncodingError as error:
            raise HostAway("the download broke off") from error
        except (requests.RequestException, ValueError) as error:
            if isinstance(lookup := error.__cause__, socket.gaierror):
                if lookup.errno == socket.EAI_AGAIN:
                    raise HostAway("its name could not be looked up for now") from error
            elif isinstance(error, requests.ConnectionError):
                raise HostAway("it did not answer") from error
            raise Unavailable("its host did not answer") from error

    def _fetch(self, link: str) -> dict[str, Path]:
        url = hosts.direct_url(link)
        name, path = self._get(url)
        if url.startswith("https://api.github.com/gists/"):
            return self._gist(path)
        head = _head(path)
        if (pointer := _LFS_POINTER.match(head)) and (media := hosts.lfs_url(url)):
            path = self._lfs(media, digest=pointer[1].decode(), size=int(pointer[2]))
        elif hosts.is_drive(url):
            if confirmed := _confirmation(head):
                name, path = self._get(urljoin(url, confirmed))
                head = _head(path)
            if _DRIVE_QUOTA in head:
                raise HostAway("Google Drive is limiting its downloads", math.inf)
        return {hosts.file_name(link) or name: path}

    def _gist(self, listing: Path) -> dict[str, Path]:
        with listing.open("rb") as file:
            files = json.loads(file.read(32 * MEGABYTE)).get("files", {})
        found = {}
        for name, entry in list(files.items())[: self._limits.members]:
            if entry.get("truncated") or "content" not in entry:
                found[name] = self._get(entry["raw_url"])[1]
            else:
                found[name] = self._folder / f"gist-{len(found)}"
                content = entry["content"].encode(errors="replace")
                encoded = entry.get("encoding") == "base64"
                found[name].write_bytes(base64.b64decode(content) if encoded else content)
        return found

    def _lfs(self, url: str, digest: str, size: int) -> Path:
        self._expect(size)
        path = self._get(url)[1]
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                raise Unavailable("its content does not match its Git LFS pointer")
        return path

    def _get(self, url: str) -> tuple[str, Path]:
        for _ in range(self._limits.redirects + 1):
            with self._open(url) as response:
                if (stated := response.headers.get("X-Linked-Size", "")).isdecimal():
                    self._expect(int(stated))
                if not response.is_redirect:
                    return self._save(response)
                url = urljoin(url, response.headers["Location"])
        raise Unavailable(f"it redirects more than {self._limits.redirects} times")

    def _open(self, url: str) -> requests.Response:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise Unavailable("it leads to an address that is not on the web")
        if self._stand_in and parts.scheme == "https":
            url = f"{self._stand_in}/{url.removeprefix('https://')}"
        elif self._session.proxies:
            # Only a tunnel goes to the address that we checked. For plain HTTP a proxy would look
            # the name up again.
            url = parts._replace(scheme="https").geturl()
        return self._session.get(url, stream=True, allow_redirects=False, timeout=(15, None))

    def _save(self, response: requests.Response) -> tuple[str, Path]:
        if response.status_code != 200:
            raise refusal(self._link, response)
        if (stated := response.headers.get("Content-Length", "")).isdecimal():
            self._expect(int(stated))
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            for chunk in response.iter_content(MEGABYTE):
                self._expect(len(chunk))
                self._room -= len(chunk)
                file.write(chunk)
        headers = Message()
        headers["Content-Disposition"] = response.headers.get("Content-Disposition", "")
        return headers.get_filename(""), Path(file.name)

    def _expect(self, size: int) -> None:
        if size > self._room:
            raise Unavailable(self._limits.too_large, SEND_SMALLER)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MEGABYTE)


class _DownloadForm(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.action: str | None = None
        self.fields: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {key: value or "" for key, value in attrs}
        if tag == "form" and given.get("id") == "download-form":
            self.action = given.get("action")
        elif tag == "input" and self.action and given.get("type") == "hidden":
            self.fields[given.get("name", "")] = given.get("value", "")


def _confirmation(page: bytes) -> str | None:
    """Where Google Drive's "download anyway" button leads."""
    if b"download-form" not in page:
        return None
    form = _DownloadForm()
    form.feed(page.decode(errors="replace"))
    return form.action and f"{form.action}?{urlencode(form.fields)}"


def main() -> None:
    request = json.load(sys.stdin)
    limits = Limits(**request["limits"])
    signal.alarm(int(limits.seconds) + 5)  # in case the parent is killed first
    fetcher = Fetcher(
        Path(request["folder"]), limits, request["stand_in"], Network(**request["network"])
    )
    try:
        files = fetcher.fetch(request["link"])
    except Unavailable as error:
        json.dump({"cause": error.cause, "remedy": error.remedy}, sys.stdout)
    else:
        json.dump({"files": {name: str(path) for name, path in files.items()}}, sys.stdout)


if __name__ == "__main__":
    main()
