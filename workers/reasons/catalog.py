"""A sentence that is made from a catalog's entry, and how it is stored."""

from collections.abc import Iterable, Mapping
from enum import Enum
from string import Formatter
from typing import Annotated, Self

from pydantic import PlainSerializer, PlainValidator

Fact = str | int | float


class Reason(str):
    """A catalog's entry with its facts. It is a `str`, because the documented API gives strings."""

    code: str
    facts: Mapping[str, Fact]
    pieces: tuple[str, ...]
    """The text, split around each fact, so that a fact can be shown in another form."""

    @classmethod
    def of(cls, pieces: Iterable[str], code: str, facts: Mapping[str, Fact]) -> Self:
        pieces = tuple(filter(None, pieces))
        reason = cls("".join(pieces))
        reason.pieces, reason.code, reason.facts = pieces, code, facts
        return reason

    @property
    def is_quotation(self) -> bool:
        """True if it is one fact with no words of ours, such as an error that TVM raised."""
        return self in self.facts.values()


def pieces_of(sentence: str) -> tuple[str, ...]:
    return sentence.pieces if isinstance(sentence, Reason) else (sentence,)


def joined(*sentences: str, separator: str = " ") -> Reason:
    """One text of several, without those that are empty."""
    pieces = [piece for each in sentences if each for piece in (separator, *pieces_of(each))]
    return Reason.of(pieces[1:], "", {})


class ReasonCatalog(Enum):
    """Each value is a format string. Backticks in it mark code."""

    @property
    def code(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __call__(self, **facts: Fact) -> Reason:
        pieces = []
        for words, name, spec, _ in Formatter().parse(self.value):
            fact = facts[name] if name else ""
            pieces += [
                words,
                *pieces_of(fact if isinstance(fact, str) else format(fact, spec or "")),
            ]
        return Reason.of(pieces, self.code, facts)

    def matches(self, sentence: str) -> bool:
        return isinstance(sentence, Reason) and sentence.code == self.code


def _load(value: object) -> str:
    match value:
        case str():
            return value
        case {"pieces": list(pieces), "code": str(code), "facts": dict(facts)}:
            return Reason.of(map(str, pieces), code, facts)
        case {"text": str(text), "code": str(code), "facts": dict(facts)}:  # an older release's
            return Reason.of([text], code, facts)
    raise ValueError("not a sentence")


def _dump(sentence: str) -> object:
    if isinstance(sentence, Reason):
        return {"pieces": sentence.pieces, "code": sentence.code, "facts": dict(sentence.facts)}
    return sentence


Sentence = Annotated[str, PlainValidator(_load), PlainSerializer(_dump, when_used="json")]
"""A field that holds a Reason, or plain text: a quoted error, or what an older release stored."""
