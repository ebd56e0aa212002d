import asyncio
import json
from urllib.parse import urlencode

import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr
from sqlalchemy.exc import OperationalError

from bot.github.values import Repository
from bot.service.web.listener import LARGEST_BODY, create_app
from bot.service.web.webhook import Inbox, interpret
from bot.store import jobs
from tests.fakes.github.hooks import Delivery, Hooks


@pytest.fixture
def client(store, bot_settings):
    return TestClient(create_app(store, bot_settings))


@pytest.fixture
def post(client):
    hooks = Hooks()
    hooks.secret = "a secret"

    def post(event, payload, guid="1", **changed):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        headers = hooks.headers(Delivery(event, {}, guid), body) | changed
        return client.post("/webhook", content=body, headers=headers)

    return post


def opened(**changes):
    repository = {"id": 7, "full_name": "Example/TVM"}
    issue = {"number": 1, "body": None, "user": None}
    return {"action": "opened", "repository": repository, "issue": issue} | changes


def commented(body, kind="User", **changes):
    comment = {"id": 5, "body": body, "user": {"type": kind}}
    return opened(action="created", comment=comment, **changes)


def test_a_delivery_is_stored_once(post, store):
    assert [post("issues", opened()).status_code for _ in range(2)] == [202, 200]
    assert post("issues", opened(), guid="replayed under another id").status_code == 202
    assert [(job.kind, job.number) for job in store.queue()] == [("look", 1)]


def test_deliveries_that_arrive_together_each_get_their_own_answer(store, bot_settings):
    async def deliver():
        inbox = Inbox(store, bot_settings)
        events = [opened(issue={"number": number}) for number in (1, 2, 2, 3)]
        arrivals = [interpret("issues", str(event["issue"]), event) for event in events]
        return await asyncio.gather(*map(inbox.put, arrivals))

    assert asyncio.run(deliver()) == ["queued", "queued", "duplicate", "queued"]
    assert [job.number for job in store.queue()] == [1, 2, 3]


def test_a_form_encoded_delivery_is_understood(post, store):
    assert post("issues", urlencode({"payload": json.dumps(opened())}).encode()).status_code == 202
    assert len(store.queue()) == 1


def test_bad_deliveries_are_refused_and_make_no_work(post, client, store):
    for signature in ("", "sha256=00", "sha256=é".encode()):
        assert post("issues", opened(), **{"X-Hub-Signature-256": signature}).status_code == 401
    assert client.post("/webhook", content=b"not even JSON").status_code == 401
    for body in (b"", b"{", b"[]", b"\xff", b"payload=", b"[" * 100_000):
        assert post("issues", body).status_code == 400
    for issue in (None, {"number": "x"}, {"number": 2**70}):
        answer = post("issues", opened(issue=issue))
        assert (answer.status_code, "`issue" in answer.json()["detail"]) == (400, True)
    assert post("issues", b" " * (LARGEST_BODY + 1)).status_code == 413
    assert client.post("/webhook", content=iter([b" " * 2**20] * 26)).status_code == 413
    assert store.queue() == []


def test_what_is_not_ours_is_acknowledged_and_makes_no_work(post, store):
    for event, payload in [
        ("ping", {"zen": "hello"}),
        ("installation", {"action": "created"}),
        ("never_heard_of", opened()),
        ("issues", opened(action="newly_invented")),
        ("issues", opened(action=["opened"])),
        ("issues", opened(action="closed")),
        ("issues", opened(repository={"id": 8, "full_name": "example/other"})),
        ("issue_comment", commented("me too")),
        ("issue_comment", commented("> /repro")),
        ("issue_comment", commented("/repro", kind="Bot")),
        ("issue_comment", commented("/repro", issue={"number": 1, "pull_request": {"url": ""}})),
        ("release", {"action": "published", "release": {"prerelease": True}}),
    ]:
        assert post(event, payload).json()["result"] == "ignored", payload
    assert store.queue() == []


def test_a_renamed_repository_is_known_by_its_id(post, store):
    store.note_repository(Repository(id=7, name="example/tvm"))
    assert post("issues", opened(repository={"id": 7, "full_name": "new/name"})).status_code == 202


def test_a_delivery_whose_job_was_not_stored_can_be_redelivered(post, store, monkeypatch):
    def refuse(*arguments):
        raise OperationalError(None, None, OSError("disk full"))

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "add", refuse)
        assert post("issues", opened()).status_code == 503
    assert post("issues", opened()).status_code == 202


def test_githubs_own_examples(post, shared, store):
    example = json.loads(shared("payloads/issues.opened.json").read_text())
    store.note_repository(Repository(id=example["repository"]["id"], name="example/tvm"))
    for file in shared("payloads").glob("*.json"):
        answer = post(file.name.partition(".")[0], file.read_bytes(), guid=file.name)
        assert answer.status_code in (200, 202), file.name
        if file.name.startswith("issues.opened"):
            assert answer.status_code == 202


def test_metrics_show_the_queue_and_take_the_operators_token(post, client, store, bot_settings):
    post("issues", opened())
    assert 'tvm_repro_jobs{lane="look",state="waiting"} 1.0' in client.get("/metrics").text
    assert client.get("/readyz").json()["consumer"] is False
    private = bot_settings.model_copy(update={"pages_token": SecretStr("t")})
    guarded = TestClient(create_app(store, private))
    assert [guarded.get(path).status_code for path in ("/metrics", "/healthz")] == [401, 200]
    assert guarded.get("/metrics", headers={"Authorization": "Bearer t"}).status_code == 200
