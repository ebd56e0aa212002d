import shutil
import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from fastapi import FastAPI
from playwright.sync_api import sync_playwright

from bot import duplicates
from bot.github.values import Issue, Repository
from bot.pages import router
from bot.settings import Settings
from bot.store import Store
from workers.blobs import BlobStore
from workers.model.case import Case

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Site:
    """The pages on a loopback port, over a store of their own."""

    def __init__(self, settings):
        self.store, self.blobs = Store(settings), BlobStore(settings)
        self.store.note_repository(Repository(id=1, name="example/tvm", private=False))
        app = FastAPI()
        app.include_router(router(self.store, self.blobs, settings))
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.client = httpx.Client(base_url=self.url, trust_env=False)
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def add(self, number, title, findings, case=None, **fields):
        url = f"https://github.com/example/tvm/issues/{number}"
        fields = {"repository_id": 1, "repository": "example/tvm"} | fields
        issue = Issue(number=number, title=title, url=url, **fields)
        return self.store.record(issue, case or Case(), findings, keys=duplicates.keys(findings))

    def close(self):
        self.client.close()
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def open_site(tmp_path):
    with ExitStack() as stack:

        def start(**settings):
            site = Site(Settings(home=tmp_path, **settings))
            stack.callback(site.close)
            return site

        yield start


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser, site):
    """A tab that fails its test on any console error or request to another host."""
    with browser.new_context(base_url=site.url) as context:
        tab, problems = context.new_page(), []
        tab.on("console", lambda message: message.type == "error" and problems.append(message.text))
        tab.on("request", lambda sent: sent.url.startswith(site.url) or problems.append(sent.url))
        yield tab
    assert not problems
