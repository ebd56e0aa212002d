"""The real `tvm-repro serve`, talking to the fake GitHub."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
from redis import RedisError

from bot.comment import MARKER
from bot.github.values import Issue
from bot.settings import Settings
from bot.store import JobState, Store
from workers.queue.tickets import Tickets

COMMAND = str(Path(sys.executable).with_name("tvm-repro"))
PATIENCE_SECONDS = 300
"""Long enough to install a TVM. Nothing waits this long unless it is about to fail."""
NO_SECRETS = dict.fromkeys(("github_token", "webhook_secret", "database_url"))
"""A worker refuses to start if it can see them."""
MACHINE_SETTINGS = ("CACHE", "INDEX_URL", "FIND_LINKS")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition}")
        time.sleep(0.1)
    return result


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Stack:
    """A context manager. Keyword arguments are settings, and None unsets one."""

    def __init__(self, github, folder, *, queues="verdict,bisect,minimize", **settings):
        self.github, self.folder, self.queues = github, Path(folder), queues
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / "serve.log"
        self.options = {
            "home": self.folder / "home",
            "github_api_url": github.url,
            "github_token": github.token,
            "webhook_secret": github.hooks.secret,
            "repositories": github.repository,
            "tvm_git": "",
            "fetch": False,
            "versions": "0.25.0,0.26.0",
            "write_seconds": 0,
            "retry_seconds": 0.1,
            **settings,
        }
        self.started = []
        self.store = None
        github.hooks.url = f"{self.url}/webhook"

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *error):
        self.stop()

    @property
    def settings(self):
        given = {name: x for name, x in self.options.items() if name in Settings.model_fields}
        return Settings(**{name: value for name, value in given.items() if value is not None})

    def environment(self, **changes):
        """None of the settings of whoever runs the tests, but for where TVM comes from."""
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("TVM_REPRO_") or name[len("TVM_REPRO_") :] in MACHINE_SETTINGS
        }
        for name, value in (self.options | changes).items():
            if value is not None:
                text = json.dumps(value, default=str) if isinstance(value, dict) else str(value)
                env[f"TVM_REPRO_{name.upper()}"] = text
        return env

    def run(self, *arguments, **changes):
        env = self.environment(**changes)
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)

    def spawn(self, *arguments, under=(), **changes):
        with self.log.open("ab") as log:
            command = [*under, COMMAND, *map(str, arguments)]
            process = psutil.Popen(command, env=self.environment(**changes), stdout=log, stderr=log)
        self.started.append(process)
        return process

    def start(self):
        self.serve = self.spawn("serve", "--port", self.port, "--queues", self.queues)
        self.await_listener(self.serve)

    def await_listener(self, process):
        wait_for(lambda: process.poll() is not None or self.get("/healthz")[0] == 200)
        if process.poll() is not None:
            raise RuntimeError(self.log.read_text())
        self.store = self.store or Store(self.settings)

    def stop(self):
        for process in reversed(self.started):
            if process.poll() is None:
                process.terminate()
                process.wait(60)
        if self.store:
            self.store.close()

    def get(self, path, body=None, headers=None):
        """The status and the text of the listener's answer; 0 if there is none."""
        request = urllib.request.Request(self.url + path, body, headers or {})
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(request, timeout=30) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return 0, ""

    def processes(self, *words):
        """Those that we started, or their descendants, with these words among their arguments."""
        found = []
        for root in filter(is_running, self.started):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    if is_running(process) and set(words) <= set(process.cmdline()):
                        found.append(process)
        return found

    def redis(self):
        (server,) = [p for p in self.serve.children() if p.name().startswith("redis")]
        return server

    def broker_url(self):
        (consumer,) = wait_for(lambda: self.processes("consumer"))
        return consumer.environ()["TVM_REPRO_BROKER_URL"]

    def await_workers(self, count):
        tickets = Tickets(self.broker_url())

        def all_there():
            with suppress(RedisError):
                return len(tickets.workers()) == count

        wait_for(all_there)

    def key(self, number):
        repository = self.github.repositories[0]
        return Issue(repository_id=repository.id, repository=repository.name, number=number)

    def investigation(self, number):
        return self.store.find(self.key(number))

    def jobs(self, number=None):
        return self.store.queue(number and self.key(number))

    def settle(self, number=None, seconds=PATIENCE_SECONDS):
        """Wait until nothing is left to do, for one issue or for all."""
        wait_for(lambda: all(j.state == JobState.SET_ASIDE for j in self.jobs(number)), seconds)

    def comment(self, number):
        """The bot's one comment, once its work on the issue has ended."""
        self.settle(number)
        (only,) = [c for c in self.github.written_by_bot(number) if c.body.startswith(MARKER)]
        return only

    def replies(self, number):
        self.settle(number)
        bodies = self.github.bot_comments(number)
        return [body.partition("\n")[2] for body in bodies if not body.startswith(MARKER)]
