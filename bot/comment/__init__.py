"""The one comment that the bot keeps on an issue."""

from bot.comment.check import model_check
from bot.comment.layout import LIMIT, notice, render, retracted
from bot.comment.summary import headline, tried
from bot.comment.text import MARKER

__all__ = ["LIMIT", "MARKER", "headline", "model_check", "notice", "render", "retracted", "tried"]
