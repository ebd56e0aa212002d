"""Prometheus metrics. They come from the database, so the listener speaks for every part."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.service import health
from bot.store import Job, JobState, Store, jobs, marks
from workers.model.findings import Verdict
from workers.queue.lanes import WORKER_LANES


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store
        self.registry = CollectorRegistry()
        self.deliveries = Counter(
            "tvm_repro_deliveries", "Webhook deliveries", ["result"], registry=self.registry
        )
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        with self._store.read() as session:
            yield from _queue(session)
            yield from _results(session)
            yield from _parts(session)


def _queue(session: Session) -> Iterator[Metric]:
    states = (*jobs.UNFINISHED, JobState.SET_ASIDE)
    query = select(Job.lane, Job.state, func.count(), func.min(Job.due_at))
    rows = session.execute(query.where(Job.state.in_(states)).group_by(Job.lane, Job.state))
    found = {(lane, state): (count, due_at) for lane, state, count, due_at in rows}
    depth = GaugeMetricFamily("tvm_repro_jobs", "Unfinished jobs", labels=["lane", "state"])
    wait = GaugeMetricFamily("tvm_repro_wait_seconds", "Longest wait of a due job", labels=["lane"])
    now = time.time()
    for lane in dict.fromkeys(jobs.LANES.values()):
        for state in states:
            depth.add_metric([lane, state], found.get((lane, state), (0, now))[0])
        wait.add_metric([lane], max(0, now - found.get((lane, JobState.WAITING), (0, now))[1]))
    yield from (depth, wait)


def _results(session: Session) -> Iterator[Metric]:
    stages = SummaryMetricFamily("tvm_repro_stage_seconds", "Finished stages", labels=["stage"])
    for stage in jobs.WORKER_KINDS:
        count, seconds = (marks.get(session, f"stage-{x}:{stage}", 0) for x in ("count", "seconds"))
        stages.add_metric([stage], count, seconds)
    verdicts = CounterMetricFamily("tvm_repro_verdicts", "Verdicts reached", labels=["verdict"])
    reached = marks.under(session, "verdict:")
    for verdict in Verdict:
        verdicts.add_metric([verdict], reached.get(verdict, 0))
    yield from (stages, verdicts)


def _parts(session: Session) -> Iterator[Metric]:
    alive = GaugeMetricFamily("tvm_repro_up", "Heard from in the last minute", labels=["part"])
    for part in health.PARTS:
        alive.add_metric([part], int(health.is_alive(session, part)))
    workers = GaugeMetricFamily("tvm_repro_workers", "Live workers", labels=["lane"])
    for lane in WORKER_LANES:
        workers.add_metric([lane], marks.get(session, "workers", {}).get(lane, 0))
    pause = max(0, marks.get(session, marks.GITHUB_PAUSE, 0) - time.time())
    yield from (alive, workers)
    yield GaugeMetricFamily("tvm_repro_github_pause_seconds", "Left of a rate-limit pause", pause)
    if (left := marks.get(session, "github-remaining")) is not None:
        yield GaugeMetricFamily("tvm_repro_github_requests_left", "Of this hour's limit", left)
