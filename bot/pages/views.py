"""The templates, and the helpers that they may call. Everything is escaped."""

from datetime import UTC, datetime

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot import wording
from bot.comment import links
from bot.comment.text import printable, spans
from bot.pages.drawing import draw


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    # Relative links also work behind a proxy that serves the pages under a prefix.
    root = "../" * (request.url.path.count("/") - 1) or "./"
    html = _TEMPLATES.get_template(template).render(root=root, **values)
    return HTMLResponse(printable(html), status)


def _sentence(text: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if is_code else piece
        for piece, is_code in spans(text)
    )


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")


_TEMPLATES = Environment(
    loader=PackageLoader("bot.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(wording=wording, links=links, draw=draw)
_TEMPLATES.filters.update(sentence=_sentence, moment=_moment)
