"""The web application: the webhook, health, metrics and the pages."""

import logging

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import OperationalError
from starlette.requests import ClientDisconnect

from bot import pages
from bot.pages import access
from bot.service import health, webhook
from bot.service.metrics import Metrics
from bot.settings import Settings
from bot.store import Store
from workers.blobs import BlobStore
from workers.errors import BadInput

log = logging.getLogger(__name__)

LARGEST_BODY = 25 * 1024 * 1024


def create_app(store: Store, settings: Settings) -> FastAPI:
    app = FastAPI(openapi_url=None)
    metrics = Metrics(store)
    secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""

    def answer(status: int, result: str, detail: str = "", guid: str = "") -> Response:
        metrics.deliveries.labels(result).inc()
        log.info("Delivery %s. %s", result, detail, extra={"delivery": guid})
        return JSONResponse({"result": result, "detail": detail}, status)

    def take(body: bytes, event: str, guid: str, signature: str) -> Response:
        if not secret or not webhook.is_signed(body, signature, secret):
            detail = "X-Hub-Signature-256 does not match TVM_REPRO_WEBHOOK_SECRET."
            return answer(401, "unsigned", detail, guid)
        try:
            result = webhook.accept(store, settings, event, guid, webhook.decode(body))
        except BadInput as error:
            return answer(400, "malformed", str(error), guid)
        except OperationalError:
            return answer(503, "not-stored", "The database is unavailable. Redeliver it.", guid)
        return answer(202 if result == "queued" else 200, result, guid=guid)

    @app.post("/webhook")
    async def receive(request: Request) -> Response:
        body = await _capped_body(request)
        if body is None:
            return answer(413, "too-large", "The body is cut short, or larger than 25 MB.")
        event, guid, signature = (
            request.headers.get(f"x-{name}", "")[:200]
            for name in ("github-event", "github-delivery", "hub-signature-256")
        )
        return await run_in_threadpool(take, body, event, guid, signature)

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
