"""The bot's own jobs and its listener in the test's process. The test plays the workers."""

import json
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from bot.comment import MARKER
from bot.github.client import GitHub
from bot.service.issues.polling import begin, catch_up
from bot.service.jobs.attempts import attempt, claim
from bot.service.jobs.consumer import THREADS, handlers
from bot.service.jobs.dispatch import settle
from bot.service.payloads import StageWork
from bot.service.web.listener import create_app
from bot.settings import Settings
from bot.store import Job, Store, jobs, marks
from tests.fakes.github import FakeGitHub
from workers.engine import run_stage
from workers.queue.lanes import WORKER_LANES
from workers.queue.messages import Ticket
from workers.trials.lab import Lab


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
            "tvm_git": "",
            "versions": "0.25.0,0.26.0",
        }
        self.settings = Settings(home=home, **given | settings)
        self.store, self.github = Store(self.settings), GitHub(self.settings)
        self.web = TestClient(create_app(self.store, self.settings))
        begin(self.store, self.settings)

    def close(self):
        self.store.close()

    def reports(self, *arguments, **options):
        """Open an issue, and take it to its verdict."""
        number = self.hears(self.site.open_issue, *arguments, **options)
        self.judge()
        return number

    def judge(self):
        """Run the first stage of each waiting report. It is quick if there is nothing to run."""
        while job := self.take("verdict"):
            order = self.order_of(job)
            with Lab(order.case, self.settings) as lab:
                self.answer(job, run_stage(order, lab))

    def play_workers(self, findings_for):
        """Answer each stage, in any lane, with what the function gives for its Order."""
        while job := next(filter(None, map(self.take, WORKER_LANES)), None):
            self.answer(job, findings_for(self.order_of(job)))

    def order_of(self, job):
        return StageWork.model_validate_json(job.payload).order

    def hurry(self):
        """Skip every wait, until nothing of the consumer's own is left to do."""
        while any(job.lane in THREADS and job.state == "waiting" for job in self.store.queue()):
            with self.store.write() as session:
                session.execute(update(Job).filter_by(state="waiting").values(due_at=0))
                marks.put(session, marks.GITHUB_PAUSE, 0)
            self.work()

    def comment(self, number):
        (only,) = [c for c in self.site.written_by_bot(number) if c.body.startswith(MARKER)]
        return only

    def replies(self, number):
        bodies = self.site.bot_comments(number)
        return [body.partition("\n")[2] for body in bodies if not body.startswith(MARKER)]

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

    def work(self, *lanes):
        """Do every job of the consumer's own that is due."""
        while job := next(filter(None, map(self.take, lanes or THREADS)), None):
            self.finish(job)

    def finish(self, job):
        handler_of = handlers(self.store, self.settings, self.github, self.github)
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
