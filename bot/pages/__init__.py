"""Read-only pages: the investigations, each one in full, and the queue."""

from bot.pages.routes import router

__all__ = ["router"]
