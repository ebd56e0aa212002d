"""The bookkeeping of a release's comparison, with a real Redis. The test plays the workers."""

import subprocess

import pytest

from bot.github.values import Issue
from bot.service.issues import comparisons, runs
from bot.service.jobs.dispatch import Dispatcher
from bot.service.payloads import StageWork
from bot.store import Job, JobState, changes
from tests.harness.stack import free_port
from tests.samples import SHA, fixed
from workers.model.case import Case
from workers.model.changes import Comparison, Difference, Part, PartDone
from workers.model.order import ComparisonOrder, Order
from workers.queue.lanes import WORKER_LANES
from workers.queue.messages import Advert, Assignment, Ticket
from workers.versions.catalog import Release

ISSUE = Issue(repository_id=1, repository="example/tvm", number=1, open=False)
SIDES = {"old": "0.25.0", "new": "0.26.0rc0"}
BROKEN = Difference(name="test_abs", summary="Wrong")


def appear(store, *versions, only="*"):
    with store.write() as session:
        comparisons.start_new(session, [Release(version=each) for each in versions], only)


def orders(store):
    with store.read() as session:
        payloads = [
            session.get(Job, job.id).payload for job in store.queue() if job.kind == "compare"
        ]
    return [ComparisonOrder.model_validate_json(payload) for payload in payloads]


def test_what_is_new_is_compared_once_with_the_last_release_before_it(store):
    store.record(ISSUE, Case(), fixed())
    appear(store, "0.24.0", "0.25.0")
    appear(store, "0.24.0", "0.25.0", "0.26.0rc0", only="")
    assert store.queue() == []
    for _ in range(2):
        appear(store, "0.24.0", "0.25.0", "0.26.0rc0", "0.26.0")
    assert [(o.part.old, o.part.new, [each.name for each in o.stored]) for o in orders(store)] == [
        ("0.25.0", "0.26.0", []),
        ("0.25.0", "0.26.0", ["example/tvm#1"]),
    ]


class Workers:
    """One in each lane."""

    def __init__(self, store, settings):
        self.store, self.dispatcher = store, Dispatcher(store, settings)

    def turn(self):
        """What each lane's worker then has in hand."""
        for lane in WORKER_LANES:
            self.dispatcher.tickets.advertise(Advert(name=lane, lane=lane))
        self.dispatcher.hand_out()
        return {job.lane: job for job in self.store.queue() if job.state == JobState.RUNNING}

    def answer(self, job, **ticket):
        held = Assignment(lease=job.lease, lease_seconds=30, order=Order(stage="try", case=Case()))
        taken = self.dispatcher.tickets.update(held, Ticket(**{"state": "done"} | ticket))
        self.dispatcher.collect(job)
        return taken


@pytest.fixture
def workers(store, bot_settings):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            url = f"redis://127.0.0.1:{port}/0"
            yield Workers(store, bot_settings.model_copy(update={"broker_url": url}))
        finally:
            server.kill()


def test_parts_take_every_idle_worker_give_way_to_a_report_and_end_with_the_causes(store, workers):
    appear(store, "0.25.0")
    appear(store, *SIDES.values())
    nothing = Comparison(**SIDES)
    [first] = workers.turn().values()
    further = [Part(**SIDES, tests=(name,)) for name in ("a", "b", "c")]
    workers.answer(first, result=PartDone(found=nothing, further=further))
    parts = workers.turn()
    assert set(parts) == set(WORKER_LANES)

    with store.write() as session:
        runs.enqueue(session, ISSUE, StageWork(order=Order(stage="matrix", case=Case())), 1)
    assert workers.turn()["verdict"].kind == "matrix"
    assert not workers.answer(parts["verdict"], result=PartDone(found=nothing.but(ran=99)))

    workers.answer(parts["bisect"], result=PartDone(found=nothing.but(ran=1, regressed=(BROKEN,))))
    workers.answer(parts["minimize"], state="refused", note="No such build.")
    [again] = [job for job in workers.turn().values() if job.kind == "compare"]
    assert (again.id, again.attempts) == (parts["verdict"].id, 1)
    workers.answer(again, result=PartDone(found=nothing.but(ran=1)))

    assert orders(store)[-1].part.cause.regressed == (BROKEN,)
    [cause] = [job for job in workers.turn().values() if job.kind == "compare"]
    workers.answer(cause, result=PartDone(found=nothing.but(regressed=(BROKEN.but(commit=SHA),))))
    with store.read() as session:
        whole = changes.comparison(session, SIDES["new"])
    assert (whole.left, whole.found.ran, whole.found.regressed) == (0, 2, (BROKEN.but(commit=SHA),))
    assert "did not finish. No such build." in whole.found.unchecked[0]
    assert [job.kind for job in store.queue()] == ["matrix"], "nothing is posted"
