"""Run the listener, or the consumer and the scheduler, in this process until a signal stops it."""

import logging
import signal
import socket
import sys
import threading
from collections.abc import Collection

from bot.settings import Settings
from bot.store import Store
from workers.queue.logs import start_logging


def listen(settings: Settings, listening: socket.socket) -> None:
    import uvicorn

    from bot.service.web.listener import create_app

    start_logging("listener", settings.secrets())
    app = create_app(Store(settings), settings)
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listening])


def work(settings: Settings, parts: Collection[str]) -> None:
    from bot.service.issues.polling import begin
    from bot.service.jobs.attempts import cut_waits_short
    from bot.service.jobs.consumer import Consumer
    from bot.service.jobs.scheduler import Scheduler

    start_logging("+".join(parts), settings.secrets())
    store, stopping = Store(settings), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    begin(store, settings)
    # A thread in a transaction holds up the listener, so intake must yield to it quickly.
    sys.setswitchinterval(0.0005)
    if "scheduler" in parts:
        scheduler = Scheduler(store, settings)
        threading.Thread(target=scheduler.run, args=[stopping], daemon=True).start()
    logging.info("Started.")
    if "consumer" in parts:
        cut_waits_short(store, settings)
        Consumer(store, settings).run(stopping)
    stopping.wait()
