"""Celery's configuration. Tasks return nothing and never retry: tickets and leases do that."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery

from workers.queue.messages import Assignment
from workers.queue.tickets import SOCKET_SECONDS

TASK = "tvm-repro.carry-out"


def open_broker(url: str | None) -> Celery:
    app = Celery("tvm-repro", broker=_verified(url), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_acks_late=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
            "max_retries": 0,
        },
    )
    return app


def send(app: Celery, queue: str, assignment: Assignment) -> None:
    app.send_task(TASK, [assignment.model_dump_json()], queue=queue, argsrepr="...")


def _verified(url: str | None) -> str | None:
    """Unlike Redis's own client, kombu checks a server's certificate only when asked to."""
    parts = urlsplit(url or "")
    if parts.scheme != "rediss":
        return url
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(parts.query))
    return parts._replace(query=urlencode(options)).geturl()
