"""Check, then start: one part, a set of workers, or everything with a private Redis."""

import json
import logging
import multiprocessing
import os
import secrets
import socket
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from filelock import FileLock, Timeout

from bot.settings import Settings
from workers.errors import BadInput, Fault
from workers.queue.logs import start_logging
from workers.queue.supervisor import Child, module, refuse_secrets, supervise, worker_children
from workers.settings import WorkerSettings

log = logging.getLogger(__name__)
S = TypeVar("S", bound=WorkerSettings)


def serve(settings: Settings, host: str, port: int, lanes: Iterable[str]) -> None:
    start_logging("serve", settings.secrets())
    _apart(_require_everything, settings)
    lock = FileLock(settings.home / "serve.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BadInput(f"Another `serve` is using TVM_REPRO_HOME, {settings.home}.") from None
    # The socket is ours, so deliveries wait in its backlog while the listener restarts.
    with lock, bind(host, port) as listening:
        env, redis = dict(os.environ), []
        if not settings.broker_url:
            env["TVM_REPRO_BROKER_URL"], server = _private_redis(settings)
            redis.append(server)
        descriptor = listening.fileno()
        listener = module("bot.service", "listener", str(descriptor))
        bot = [
            Child("listener", listener, env, descriptors=[descriptor]),
            Child("consumer", module("bot.service", "consumer", "scheduler"), env),
        ]
        workers = worker_children(lanes, env)
        log.info("Listening on http://%s:%s", host, listening.getsockname()[1])
        supervise(redis, bot + workers)


def run_workers(settings: WorkerSettings, lanes: Iterable[str]) -> None:
    start_logging("worker")
    refuse_secrets(os.environ)
    workers = worker_children(lanes, os.environ)
    _apart(_require_for_workers, settings)
    supervise(workers)


def require(settings: Settings, parts: Collection[str]) -> None:
    from bot.service.checks import check_service

    checks = [check for check in check_service(settings, parts) if check.problem]
    if lasting := [check.problem or "" for check in checks if not check.passing]:
        raise BadInput("\n".join(lasting))
    for check in checks:
        log.warning("Starting all the same. %s", check.problem)


def bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise BadInput(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give another --host or --port."
        ) from None
    # Connections inherit it. Without it each answer waits 40 ms for a delayed acknowledgement.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def _apart(check: Callable[[S], None], settings: S) -> None:
    """The checks import most of the program, which a supervisor should not keep in memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        pool.submit(check, settings).result()


def _require_everything(settings: Settings) -> None:
    from bot.service.checks import ALL_PARTS
    from bot.service.issues.polling import begin
    from bot.store import Store
    from workers.sandbox import probe_sandbox

    require(settings, ALL_PARTS)
    probe_sandbox(settings)
    begin(Store(settings), settings)


def _require_for_workers(settings: WorkerSettings) -> None:
    from workers.queue.tickets import Tickets
    from workers.sandbox import probe_sandbox

    try:
        Tickets(settings.broker_url).check()
    except Fault as error:
        log.warning("Starting all the same. %s", error)
    probe_sandbox(settings)


def _private_redis(settings: Settings) -> tuple[str, Child]:
    """On loopback, with a password. Its log of writes keeps a finished stage over a restart."""
    folder = settings.home.absolute() / "redis"
    folder.mkdir(exist_ok=True)
    with bind("127.0.0.1", 0) as probe:
        port = probe.getsockname()[1]
    password = secrets.token_hex(24)
    options = {
        "bind": "127.0.0.1",
        "port": port,
        "requirepass": password,
        "save": '""',
        "maxmemory-policy": "noeviction",
        "appendonly": "yes",
        "auto-aof-rewrite-min-size": "64kb",  # The log holds reports, which may be erased.
        "dir": json.dumps(str(folder), ensure_ascii=False),
        "logfile": "redis.log",
        "loglevel": "warning",
    }
    text = "".join(f"{name} {value}\n" for name, value in options.items())
    env = {"PATH": os.environ.get("PATH", os.defpath)}
    server = Child("Redis", ["redis-server", "-"], env, stdin=text.encode())
    return f"redis://:{password}@127.0.0.1:{port}/0", server
