"""The one comment that the bot keeps on an issue."""

from bot.comment.layout import LIMIT, notice, render, retracted
from bot.comment.summary import headline, tried
from bot.comment.text import MARKER

__all__ = ["LIMIT", "MARKER", "headline", "notice", "render", "retracted", "tried"]
