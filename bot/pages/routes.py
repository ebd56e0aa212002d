"""What each address answers."""

from collections.abc import Callable, Coroutine
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, RedirectResponse, StreamingResponse
from fastapi.routing import APIRoute
from starlette.background import BackgroundTask

from bot.artifacts import downloads
from bot.comment.text import line
from bot.pages import access, areas, change_routes
from bot.pages.views import PAGE_SIZE, STYLE, PageNumber, Paging, attachment, page, root_of
from bot.settings import Settings
from bot.store import Store, ThreadJob, browsing, changes
from bot.store.tables import Investigation
from workers.blobs import BlobStore
from workers.errors import Fault
from workers.model.value import Blob

AREA_SIZE = 10
_FILTERS = ("verdict", "version", "target", "pass", "area")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}


def router(store: Store, blobs: BlobStore, settings: Settings) -> APIRouter:
    """All the pages. They are given only what visitors may read, so no page checks access."""
    routes = APIRouter(route_class=_guarded(settings), include_in_schema=False)
    _add_pages(routes, access.readable(store, settings.pages_token), blobs)
    return routes


def _add_pages(routes: APIRouter, store: Store, blobs: BlobStore) -> None:
    def find(investigation_id: int) -> Investigation:
        if row := store.get(investigation_id):
            return row
        raise HTTPException(404, "There is no such investigation.")

    @routes.get("/style.css")
    def style() -> Response:
        return FileResponse(STYLE)

    @routes.get("/")
    def listing(
        request: Request,
        q: Annotated[str, Query(max_length=500)] = "",
        before: int | None = None,
        state: Literal["open", "closed", ""] = "",
    ) -> Response:
        chosen = {kind: value for kind in _FILTERS if (value := request.query_params.get(kind))}
        is_open = state == "open" if state else None
        rows = store.search(
            line(q, 500), chosen, before=before, limit=PAGE_SIZE + 1, is_open=is_open
        )
        query = chosen | {name: value for name, value in (("q", q), ("state", state)) if value}
        older = len(rows) > PAGE_SIZE and urlencode(query | {"before": rows[PAGE_SIZE - 1].id})
        with store.read() as session:  # The filters are about investigations only.
            only_words = query.keys() == {"q"} and before is None
            reviews = (
                browsing.reviews_matching(session, line(q, 500), PAGE_SIZE) if only_words else []
            )
        return page(
            request,
            "list.html",
            reviews=reviews,
            rows=rows[:PAGE_SIZE],
            query=query,
            choices={kind: store.facet_values(kind) for kind in _FILTERS}
            | {"state": ["open", "closed"]},
            older=older,
            newest=None if before is None else urlencode(query),
        )

    @routes.get("/areas")
    def by_area(request: Request) -> Response:
        values = {"areas": areas.by_area(store), "with_tests": areas.with_tests, "shown": AREA_SIZE}
        return page(request, "areas.html", 200, **values)

    @routes.get("/areas/tests.zip")
    def tests_of_area(area: str) -> Response:
        if not (bugs := areas.with_tests(areas.open_bugs(store, line(area, 500)))):
            raise HTTPException(404, "No open bug in this area has a regression test.")
        file = areas.archive(bugs, blobs)
        headers = attachment(f"tests-{PurePosixPath(area).stem}.zip")
        return StreamingResponse(file, headers=headers, background=BackgroundTask(file.close))

    @routes.get("/queue")
    def queue(request: Request, number: PageNumber = 1) -> Response:
        totals = store.queue_totals()
        paging = Paging(number, PAGE_SIZE, sum(totals.values()))
        with store.read() as session:
            jobs = [
                (job, store.find(job), changes.pull_request(session, job))
                if isinstance(job, ThreadJob)
                else (job, None, None)
                for job in store.queue(None, PAGE_SIZE, paging.offset)
            ]
        return page(request, "queue.html", jobs=jobs, totals=totals, paging=paging)

    @routes.get("/retractions")
    def retractions(request: Request, number: PageNumber = 1) -> Response:
        paging = Paging(number, PAGE_SIZE, store.retraction_total())
        found = store.retractions(None, PAGE_SIZE, paging.offset)
        with store.read() as session:
            standing = browsing.standing(session, found)
        return page(
            request, "retractions.html", retractions=found, standing=standing, paging=paging
        )

    @routes.get("/investigations")
    def to_the_list(request: Request) -> Response:
        return RedirectResponse(root_of(request))

    @routes.get("/investigations/{investigation_id}")
    def investigation(request: Request, investigation_id: int) -> Response:
        row = find(investigation_id)
        return page(
            request,
            "investigation.html",
            row=row,
            findings=row.findings,
            files=_files(row),
            duplicates=store.duplicates_of(row),
            jobs=store.queue(row),
            retractions=store.retractions(row.id, limit=1) if row.retracted else [],
        )

    @routes.get("/investigations/{investigation_id}/files/{name:path}")
    def download(investigation_id: int, name: str) -> Response:
        content = _files(find(investigation_id)).get(name)
        if content is None:
            raise HTTPException(404, "This investigation has no such file.")
        headers = attachment(PurePosixPath(name).name)
        if isinstance(content, str):
            return Response(content.encode(errors="replace"), headers=headers)
        try:
            return FileResponse(blobs.path(content), headers=headers)
        except Fault as error:
            raise HTTPException(404, "That file is no longer stored. Run it again.") from error

    change_routes.add(routes, store)

    @routes.get("/{anything:path}")
    def unknown(anything: str) -> Response:
        raise HTTPException(404, "There is no page at this address.")


def _files(row: Investigation) -> dict[str, str | Blob]:
    return (
        downloads(row.case, row.findings) if row.case and row.findings and not row.retracted else {}
    )


def _without_last_slash(request: Request) -> Response | None:
    """Redirect `/a/` to `/a`. A relative target keeps a proxy's prefix, and stays on this host."""
    path: str = request.scope["path"]
    if path == "/" or not path.endswith("/"):
        return None
    kept = path.rstrip("/")
    target = "../" * (len(path) - len(kept)) + quote(kept.rpartition("/")[2])
    query = request.scope["query_string"].decode("latin-1")
    return RedirectResponse(f"{target}?{query}" if query else target)


def _guarded(settings: Settings) -> type[APIRoute]:
    """Every route checks the token first, shows its errors as a page and sends the headers."""

    class Guarded(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handler = super().get_route_handler()

            async def answer(request: Request) -> Response:
                authorization = request.headers.get("Authorization", "")
                if not access.allows(settings.pages_token, authorization):
                    message = "These pages need the operator's token, as the password."
                    return Response(message, 401, access.CHALLENGE, "text/plain")
                try:
                    response = _without_last_slash(request) or await handler(request)
                except HTTPException as error:
                    response = page(request, "error.html", error.status_code, message=error.detail)
                except RequestValidationError as error:
                    problem = error.errors()[0]
                    message = f"`{problem['loc'][-1]}` in the address is wrong. {problem['msg']}."
                    response = page(request, "error.html", 400, message=message)
                response.headers.update(_HEADERS)
                return response

            return answer

    return Guarded
