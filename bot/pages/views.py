"""The templates, and the helpers that they may call. Everything is escaped."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot import report_parts, wording
from bot.artifacts import MODELS, SCRIPT, TEST, TEST_PATCH, folder_of
from bot.comment import links
from bot.comment.text import printable, spans
from bot.pages import badges
from bot.pages.drawing import draw
from workers.model.changes import by_cause
from workers.reasons import count, joined, quoted
from workers.reasons.evidence import Bisected, HowRun, Located
from workers.reasons.reviews import Reviewed, Totals
from workers.reasons.titles import Heading, Title
from workers.reasons.verdicts import InCell

PAGE_SIZE = 50
PageNumber = Annotated[int, Query(alias="page", ge=1)]
STYLE = Path(__file__).with_name("style.css")


@dataclass(frozen=True)
class Paging:
    """One page of a list. A number past the end gives the last page, since a list can shrink."""

    wanted: int
    size: int
    total: int

    @property
    def last(self) -> int:
        return max(1, math.ceil(self.total / self.size))

    @property
    def number(self) -> int:
        return min(self.wanted, self.last)

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size


def root_of(request: Request) -> str:
    """The relative path to the root, which also works behind a proxy that adds a prefix."""
    return "../" * (request.url.path.count("/") - 1) or "./"


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    html = _TEMPLATES.get_template(template).render(root=root_of(request), **values)
    return HTMLResponse(printable(html), status)


def standalone(template: str, **values: object) -> str:
    """A page to save as a file. It holds its own style sheet."""
    style = Markup(STYLE.read_text(encoding="utf-8"))
    return printable(_TEMPLATES.get_template(template).render(root=None, style=style, **values))


def attachment(name: str) -> dict[str, str]:
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Type": "application/octet-stream",
    }


def _sentence(text: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if is_code else piece
        for piece, is_code in spans(text)
    )


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


def _age(moment: float) -> str:
    seconds = max(0, int(time.time() - moment))
    if seconds < 120:
        return f"{seconds} s"
    return f"{seconds // 60} min" if seconds < 7200 else f"{seconds // 3600} h"


_TEMPLATES = Environment(
    loader=PackageLoader("bot.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(wording=wording, links=links, draw=draw, badges=badges)
_CATALOGS = (Bisected, Heading, HowRun, InCell, Located, Reviewed, Title, Totals)
_TEMPLATES.globals.update({catalog.__name__: catalog for catalog in _CATALOGS})
_TEMPLATES.globals.update(count=count, joined=joined, quoted=quoted, by_cause=by_cause)
_TEMPLATES.globals.update(FIRST_FILES=(SCRIPT, TEST, TEST_PATCH, *MODELS), folder_of=folder_of)
_TEMPLATES.globals.update(parts_of=report_parts.parts_of, status_of=report_parts.status)
_TEMPLATES.filters.update(sentence=_sentence, moment=_moment, age=_age)
