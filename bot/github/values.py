"""The few facts that the bot keeps from GitHub's answers."""

import time
from datetime import datetime
from typing import Any, Self

from pydantic import Field

from workers.model.value import Value

OWN_PREFIX = "<!-- tvm-repro"
"""Opens everything that the bot posts."""


class Repository(Value):
    id: int
    name: str
    private: bool = True
    read_at: float = Field(default_factory=time.time)
    """When GitHub was asked, or when it delivered the event."""


class Issue(Value):
    repository_id: int
    repository: str
    number: int
    title: str = ""
    body: str = ""
    author: str = ""
    url: str = ""
    open: bool = True
    locked: bool = False
    is_pull_request: bool = False
    labels: tuple[str, ...] = ()
    comment_count: int = 0
    created_at: float = 0
    updated_at: float = 0

    @classmethod
    def from_api(cls, repository: Repository, data: dict[str, Any]) -> Self:
        return cls(
            repository_id=repository.id,
            repository=repository.name,
            number=data["number"],
            title=text_of(data["title"]),
            body=text_of(data.get("body")),
            author=(data.get("user") or {}).get("login", ""),
            url=data["html_url"],
            open=data["state"] == "open",
            locked=data["locked"],
            is_pull_request=bool(data.get("pull_request")),
            labels=tuple(x if isinstance(x, str) else x["name"] for x in data["labels"]),
            comment_count=data["comments"],
            created_at=seconds(data["created_at"]),
            updated_at=seconds(data["updated_at"]),
        )


class Comment(Value):
    id: int
    body: str
    author: str
    by_bot: bool
    """By any App, or by this bot under a person's token."""
    url: str
    created_at: float

    @classmethod
    def from_api(cls, data: dict[str, Any]) -> Self:
        user, body = data.get("user") or {}, text_of(data.get("body"))
        return cls(
            id=data["id"],
            body=body,
            author=user.get("login", ""),
            by_bot=user.get("type") == "Bot" or body.startswith(OWN_PREFIX),
            url=data["html_url"],
            created_at=seconds(data["created_at"]),
        )


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def text_of(value: str | None) -> str:
    """JSON can spell a lone surrogate, which nothing further on could encode."""
    return (value or "").encode(errors="replace").decode()
