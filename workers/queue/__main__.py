"""A Celery worker for one lane. It runs one stage at a time."""

import logging
import os
import socket
import sys
import threading
from contextlib import suppress

from celery import signals
from redis import RedisError

from workers.errors import Fault
from workers.queue.broker import TASK, open_broker
from workers.queue.lanes import queue_name
from workers.queue.logs import start_logging
from workers.queue.messages import Advert, Assignment
from workers.queue.supervisor import refuse_secrets
from workers.queue.tasks import carry_out
from workers.queue.tickets import ADVERT_SECONDS, Tickets
from workers.settings import WorkerSettings
from workers.upkeep import tidy_worker

stopping = threading.Event()


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _keep_our_logging(**_: object) -> None:
    """Celery leaves logging alone when anything listens to this signal."""


@signals.worker_shutting_down.connect  # type: ignore[untyped-decorator]
def _hand_back_the_stage(**_: object) -> None:
    stopping.set()


def advertise(tickets: Tickets, advert: Advert) -> None:
    while not stopping.is_set():
        with suppress(RedisError):
            tickets.advertise(advert)
        stopping.wait(ADVERT_SECONDS / 5)


def tidy(settings: WorkerSettings) -> None:
    """Environments and containers pile up only as stages run."""
    try:
        tidy_worker(settings)
    except (Fault, OSError) as error:
        logging.warning("Could not tidy up: %s", error)


def main(lane: str) -> None:
    start_logging("worker")
    refuse_secrets(os.environ)
    settings = WorkerSettings()
    tickets, app = Tickets(settings.broker_url), open_broker(settings.broker_url)
    name = f"{socket.gethostname()}/{os.getpid()}"
    advert = Advert(name=name, lane=lane, devices=settings.devices)

    def task(assignment: str) -> None:
        carry_out(Assignment.model_validate_json(assignment), tickets, stopping)
        tidy(settings)

    app.task(task, name=TASK)
    worker = app.Worker(
        queues=[queue_name(lane, device) for device in (*settings.devices, "")],
        pool_cls="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    tidy(settings)
    threading.Thread(target=advertise, args=[tickets, advert], daemon=True).start()
    logging.info("Serving the %s lane.", lane)
    try:
        worker.start()
    finally:
        stopping.set()
        with suppress(RedisError):
            tickets.withdraw(advert)


if __name__ == "__main__":
    main(sys.argv[1])
