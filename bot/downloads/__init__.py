"""A reporter's links become files in the blob store, or a sentence that says why not."""

from bot.downloads.downloader import Downloader
from bot.downloads.limits import Limits, Unavailable

__all__ = ["Downloader", "Limits", "Unavailable"]
