"""A typed reason, and how it is stored."""

from collections.abc import Mapping
from enum import Enum
from typing import Annotated, Self

from pydantic import PlainSerializer, PlainValidator

Fact = str | int | float


class Reason(str):
    """A catalog's entry with its facts. It is a `str`, as the released fields that hold it are."""

    code: str
    facts: Mapping[str, Fact]

    @classmethod
    def of(cls, text: str, code: str, facts: Mapping[str, Fact]) -> Self:
        reason = cls(text)
        reason.code, reason.facts = code, facts
        return reason


class Catalog(Enum):
    """Each value is a format string. Backticks in it mark code."""

    @property
    def code(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __call__(self, **facts: Fact) -> Reason:
        return Reason.of(self.value.format(**facts), self.code, facts)

    def matches(self, sentence: str) -> bool:
        return isinstance(sentence, Reason) and sentence.code == self.code


def _load(value: object) -> str:
    match value:
        case str():
            return value
        case {"text": str(text), "code": str(code), "facts": dict(facts)}:
            return Reason.of(text, code, facts)
    raise ValueError("not a sentence")


def _dump(sentence: str) -> object:
    if isinstance(sentence, Reason):
        return {"text": str(sentence), "code": sentence.code, "facts": dict(sentence.facts)}
    return sentence


Sentence = Annotated[str, PlainValidator(_load), PlainSerializer(_dump, when_used="json")]
"""A field that holds a Reason, or plain text: a quoted error, or what an older release stored."""
