"""The web application: the webhook, health, metrics and the pages."""

import logging
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import OperationalError
from starlette.requests import ClientDisconnect

from bot import pages
from bot.pages import access
from bot.service import health
from bot.service.web import webhook
from bot.service.web.metrics import Metrics
from bot.settings import Settings
from bot.store import Store, repositories
from workers.blobs import BlobStore
from workers.errors import BadInput

log = logging.getLogger(__name__)

LARGEST_BODY = 25 * 1024 * 1024
PRIVATE_METRICS = (
    "The metrics count work on a private repository. Set TVM_REPRO_PAGES_TOKEN, and send it as a "
    "Bearer token."
)
STATUS = {
    "queued": 202,
    "duplicate": 200,
    "ignored": 200,
    "malformed": 400,
    "unsigned": 401,
    "too-large": 413,
    "not-stored": 503,
}


def create_app(store: Store, settings: Settings) -> FastAPI:
    app = FastAPI(openapi_url=None)
    metrics = Metrics(store)
    secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""

    inbox = webhook.Inbox(store, settings)

    async def take(request: Request, guid: str) -> tuple[str, str]:
        body = await _capped_body(request)
        if body is None:
            return "too-large", "The body is cut short, or larger than 25 MB."
        signature = request.headers.get("x-hub-signature-256", "")
        if not secret or not webhook.is_signed(body, signature, secret):
            return "unsigned", "X-Hub-Signature-256 does not match TVM_REPRO_WEBHOOK_SECRET."
        event = request.headers.get("x-github-event", "")
        try:
            interpret = partial(webhook.interpret, event, guid, webhook.decode(body))
            # Looking for a command in a long comment takes too long for the event loop.
            slow = event == "issue_comment"
            arrival = await run_in_threadpool(interpret) if slow else interpret()
        except BadInput as error:
            return "malformed", str(error)
        result = await inbox.put(arrival) if arrival else "ignored"
        return result, "The database is unavailable." if result == "not-stored" else ""

    @app.post("/webhook")
    async def receive(request: Request) -> Response:
        guid = request.headers.get("x-github-delivery", "")[:200]
        result, detail = await take(request, guid)
        metrics.deliveries.labels(result).inc()
        log.info("Delivery %s. %s", result, detail, extra={"delivery": guid})
        return JSONResponse({"result": result, "detail": detail}, STATUS[result])

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    def ready() -> dict[str, object]:
        """Ready means that a delivery can be stored. The other parts are only reported."""
        with store.write() as session:
            return {"status": "ready", **health.summary(session)}

    @app.get("/metrics")
    def measured(request: Request) -> Response:
        if not access.allows(settings.pages_token, request.headers.get("authorization", "")):
            return Response(status_code=401, headers=access.CHALLENGE)
        with store.read() as session:
            if not settings.pages_token and repositories.any_private(session):
                return Response(PRIVATE_METRICS, 403, media_type="text/plain")
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(OperationalError)
    async def no_database(_request: Request, _error: OperationalError) -> Response:
        return JSONResponse({"status": "the database is unavailable"}, 503)

    app.include_router(pages.router(store, BlobStore(settings), settings))
    return app


async def _capped_body(request: Request) -> bytes | None:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > LARGEST_BODY:
        return None
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_BODY:
                return None
    except ClientDisconnect:
        return None
    return bytes(body)
