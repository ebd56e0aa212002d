"""The fake as a test sees it: things that people do, faults, and what the bot has posted."""

import itertools
import re
import threading
import time
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.github import routes, schema, server, shapes
from tests.fakes.github.hooks import Hooks
from tests.fakes.github.state import Answer, Comment, Fault, Issue, Refusal, Repository


@cache
def _app_key():
    return rsa.generate_private_key(65537, 2048)


class FakeGitHub:
    """A context manager. Leaving it fails if any answer broke GitHub's own schema."""

    token = "token-of-the-fake"
    login = "repro-account"
    app_id, app_slug, installation_id = "4242", "tvm-repro", 77

    def __init__(self, repository="example/tvm", *, validate=True):
        self._validate = validate
        self.repositories = [Repository(1001, repository), Repository(1002, "example/elsewhere")]
        self.issues = {}
        self.roles = {"maintainer": "maintain", "triager": "triage"}
        self.own_role = "write"
        """Of the account that owns the token. With `read` it is a stranger to the repository."""
        self.labels = set()
        self.label_refusal = 403
        """The status for a label that the triage role would have to create."""
        self.too_quick = 0
        """So many of the next comments are refused for coming too quickly."""
        self.permissions = {"issues": "write", "metadata": "read", "pull_requests": "write"}
        self.events = ["issues", "issue_comment", "pull_request"]
        self.scopes = None
        self.installed = True
        self.installation_tokens = {}
        self.token_seconds = 3600
        self.hooks = Hooks()
        self.requests = []
        self.faults = []
        self._mismatches = []
        self._comment_ids = itertools.count(2**32)
        self._lock = threading.RLock()
        self._server = server.bind(self._respond)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        assert not self._mismatches, self._mismatches[:5]

    @property
    def repository(self):
        return self.repositories[0].name

    @property
    def app_key(self):
        pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return _app_key().private_bytes(pem, form, plain).decode()

    @property
    def app_public_key(self):
        return _app_key().public_key()

    def issue(self, number):
        return self.issues[self.repositories[0].id, number]

    def bot_comments(self, number):
        return [comment.body for comment in self.written_by_bot(number)]

    def written_by_bot(self, number):
        logins = (self.login, f"{self.app_slug}[bot]")
        return [comment for comment in self.issue(number).comments if comment.author in logins]

    def open_issue(self, title, body, author="reporter", **fields):
        issue = self._add_issue(self.repositories[0], title, body, author, **fields)
        self.announce("opened", issue, author)
        return issue.number

    def open_pull_request(self, title, head, author="contributor", body="", **fields):
        repository = self.repositories[0]
        pull = self._add_issue(repository, title, body, author, pull_request=True, **fields)
        self.push(pull.number, head, "opened")
        return pull.number

    def set_state(self, number, state):
        """Close or reopen a pull request."""
        self.issue(number).state = state
        self.push(number, self.issue(number).head, "closed" if state == "closed" else "reopened")

    def push(self, number, head, action="synchronize"):
        pull = self.issue(number)
        pull.head, pull.updated_at = head, time.time()
        payload = {
            "action": action,
            "number": number,
            "pull_request": shapes.pull_request(self.url, pull),
            "repository": shapes.repository(self.url, pull.repository),
            "sender": shapes.user(self.url, pull.author),
        }
        if "pull_request" in self.events:
            self.hooks.fire("pull_request", payload)

    def change_issue(self, number, action="edited", **fields):
        """Such as `change_issue(1, body=...)` or `change_issue(1, "locked", locked=True)`."""
        issue = self.issue(number)
        vars(issue).update(fields, updated_at=time.time())
        self.announce(action, issue, issue.author)

    def transfer(self, number):
        old = self.issue(number)
        new = self._add_issue(self.repositories[1], old.title, old.body, old.author)
        new.comments, old.comments = old.comments, []
        self.change_issue(number, "transferred", moved_to=new)
        self.announce("opened", new, new.author)
        return new

    def rename(self, name):
        repository = self.repositories[0]
        repository.old_names.add(repository.name.lower())
        repository.name = name

    def set_private(self, private):
        repository = self.repositories[0]
        repository.private = private
        action = "privatized" if private else "publicized"
        shape = shapes.repository(self.url, repository)
        self.hooks.fire("repository", {"action": action, "repository": shape})

    def comment(self, number, body, author="reporter"):
        comment = self.add_comment(self.issue(number), author, body)
        self.announce("created", self.issue(number), author, comment)
        return comment

    def delete_comment(self, number, comment):
        self.issue(number).comments.remove(comment)
        self.announce("deleted", self.issue(number), "maintainer", comment)

    def add_comment(self, issue, author, body):
        comment = Comment(next(self._comment_ids), author, body)
        issue.comments.append(comment)
        issue.updated_at = time.time()
        return comment

    def announce(self, action, issue, sender, comment=None):
        payload = {
            "action": action,
            "issue": shapes.issue(self.url, issue),
            "repository": shapes.repository(self.url, issue.repository),
            "sender": shapes.user(self.url, sender),
        }
        if comment:
            payload["comment"] = shapes.comment(self.url, issue, comment)
        self.hooks.fire("issue_comment" if comment else "issues", payload)

    def fail(
        self,
        method,
        path,
        status,
        message="Error",
        *,
        headers=None,
        times=1,
        lands=False,
        then=None,
    ):
        """Answer so to the next requests whose path the pattern `path` is found in."""
        answer = Refusal(status, message, **(headers or {})).answer
        self.faults.append(Fault(method, path, answer, times, lands, then))

    def _add_issue(self, repository, title, body, author, **fields):
        with self._lock:
            number = 1 + sum(key[0] == repository.id for key in self.issues)
            issue = Issue(repository, number, title, body, author, **fields)
            self.issues[repository.id, number] = issue
        return issue

    def _respond(self, request):
        with self._lock:
            self.requests.append(request)
            matching = (f for f in self.faults if f.times and f.method == request.method)
            fault = next((f for f in matching if re.search(f.path, request.path)), None)
            if not fault or fault.lands:
                template, answer = routes.answer(self, request)
                if template and self._validate:
                    self._mismatches += schema.mismatches(request.method, template, answer)
            if fault:
                fault.times -= 1
                answer = fault.answer
                if fault.then:
                    fault.then()
        limits = {
            "x-ratelimit-limit": "5000",
            "x-ratelimit-remaining": str(max(1, 5000 - len(self.requests))),
            "x-ratelimit-reset": str(int(time.time()) + 3600),
        }
        return Answer(answer.status, answer.body, limits | answer.headers)
