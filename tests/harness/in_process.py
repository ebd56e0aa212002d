"""The bot's own jobs and its listener in the test's process. The test plays the workers."""

import json
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from bot.github.client import GitHub
from bot.service.issues.polling import begin, catch_up
from bot.service.jobs.attempts import attempt, claim
from bot.service.jobs.consumer import handlers
from bot.service.jobs.dispatch import settle
from bot.service.web.listener import create_app
from bot.settings import Settings
from bot.store import Store, jobs
from tests.fakes.github import FakeGitHub
from workers.queue.messages import Ticket


class Bot:
    def __init__(self, site, home, **settings):
        self.site = site
        given = {
            "github_api_url": site.url,
            "github_token": site.token,
            "repositories": site.repository,
            "webhook_secret": site.hooks.secret,
            "write_seconds": 0,
            "fetch": False,
        }
        self.settings = Settings(home=home, **given | settings)
        self.store, self.github = Store(self.settings), GitHub(self.settings)
        self.web = TestClient(create_app(self.store, self.settings))
        begin(self.store, self.settings)

    def close(self):
        self.store.close()

    def hears(self, action, *arguments, **options):
        """Do something on GitHub, deliver its webhooks, and do the work that follows."""
        with self.site.hooks.held() as deliveries:
            result = action(*arguments, **options)
        for delivery in deliveries:
            self.deliver(delivery)
        self.work()
        return result

    def deliver(self, delivery):
        body = json.dumps(delivery.payload).encode()
        headers = self.site.hooks.headers(delivery, body)
        assert self.web.post("/webhook", content=body, headers=headers).is_success

    def catch_up(self):
        catch_up(self.store, self.settings, self.github)
        self.work()

    def work(self):
        """Do every job of the consumer's own that is due."""
        handler_of = handlers(self.store, self.settings, self.github, self.github)
        while job := next(filter(None, (claim(self.store, x, 30) for x in handler_of)), None):
            attempt(job, self.store, self.settings, handler_of[job.lane])

    def take(self, lane):
        return claim(self.store, lane, 30)

    def answer(self, job, result):
        with self.store.write() as session:
            if held := jobs.held(session, job):
                settle(session, held, Ticket(state="done", result=result))
        self.work()

    def investigation(self, number):
        return next(iter(self.store.search(f"{self.site.repository}#{number}")), None)


@pytest.fixture
def site():
    with FakeGitHub() as site:
        yield site


@pytest.fixture
def bot(site, tmp_path):
    with closing(Bot(site, tmp_path / "home")) as bot:
        yield bot
