"""What the fake remembers."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Repository:
    id: int
    name: str
    private: bool = False
    clone_url: str = ""
    old_names: set[str] = field(default_factory=set)


@dataclass
class Comment:
    id: int
    author: str
    body: str
    created_at: float = field(default_factory=time.time)
    history: list[str] = field(default_factory=list)
    """Its earlier bodies."""
    reactions: list[str] = field(default_factory=list)


@dataclass
class Issue:
    repository: Repository
    number: int
    title: str
    body: str | None
    author: str | None
    pull_request: bool = False
    head: str = "0" * 40
    base: str = "main"
    state: str = "open"
    locked: bool = False
    deleted: bool = False
    moved_to: "Issue | None" = None
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    created_at: float = field(default_factory=time.time)
    updated_at: float = field(default_factory=time.time)


@dataclass
class Answer:
    status: int
    body: object = None
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status, message, **headers):
        body = {"message": message, "documentation_url": "https://docs.example/rest"}
        self.answer = Answer(status, body, headers)


@dataclass
class Fault:
    method: str
    path: str
    answer: Answer
    times: int
    lands: bool
    """The request takes effect, and only the answer is lost."""
    then: Callable[[], None] | None
    """Called before the answer is sent."""
