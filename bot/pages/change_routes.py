"""The addresses of reviews and of release comparisons."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request, Response

from bot.comment import changes as comment
from bot.pages.views import PAGE_SIZE, PageNumber, Paging, attachment, page
from bot.store import Store, browsing, changes, jobs
from bot.store.tables import ReviewedPullRequest


def add(routes: APIRouter, store: Store) -> None:
    def find(release: str) -> changes.Compared:
        with store.read() as session:
            if compared := changes.comparison(session, release):
                return compared
        raise HTTPException(404, "That release has not been compared.")

    def investigation_of(repository: str, number: int) -> int | None:
        with store.read() as session:
            return browsing.investigation_id(session, repository, number)

    @routes.get("/reviews")
    def reviews(request: Request, number: PageNumber = 1) -> Response:
        with store.read() as session:
            paging = Paging(number, PAGE_SIZE, changes.pull_request_total(session))
            rows = changes.pull_requests(session, PAGE_SIZE, paging.offset)
        return page(request, "reviews.html", reviews=rows, paging=paging)

    @routes.get("/reviews/{review_id}")
    def review(request: Request, review_id: Annotated[int, Path(ge=0, lt=2**31)]) -> Response:
        with store.read() as session:
            if not (row := session.get(ReviewedPullRequest, review_id)):
                raise HTTPException(404, "There is no such review.")
            under_way = bool(jobs.unfinished(session, row, [jobs.REVIEW]))
        return page(
            request,
            "review.html",
            row=row,
            found=row.review,
            under_way=under_way,
            investigation_of=investigation_of,
        )

    @routes.get("/releases")
    def releases(request: Request) -> Response:
        with store.read() as session:
            versions = changes.compared_releases(session)
        return page(request, "releases.html", comparisons=list(map(find, versions)))

    @routes.get("/releases/{version}")
    def release(request: Request, version: str) -> Response:
        compared, markdown = find(version), f"./{version}/vote.md"
        found, left = compared.found, compared.left
        return page(
            request,
            "release.html",
            found=found,
            left=left,
            markdown=markdown,
            investigation_of=investigation_of,
        )

    @routes.get("/releases/{version}/vote.md")
    def vote(version: str) -> Response:
        compared = find(version)
        text = comment.comparison(compared.found, finished=not compared.left)
        return Response(text.encode(errors="replace"), headers=attachment(f"tvm-{version}.md"))
