"""Column types that behave alike on SQLite and PostgreSQL."""

from typing import Generic, TypeVar

from sqlalchemy import Dialect, Text, TypeDecorator

from workers.model.value import Value

V = TypeVar("V", bound=Value)


class Prose(TypeDecorator[str]):
    """Anybody's text. PostgreSQL refuses a NUL, and neither database takes a lone surrogate."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class Json(TypeDecorator[V], Generic[V]):
    impl = Text
    cache_ok = True

    def __init__(self, model: type[V]) -> None:
        super().__init__()
        self.model = model

    def process_bind_param(self, value: V | None, dialect: Dialect) -> str | None:
        return None if value is None else value.model_dump_json()

    def process_result_value(self, value: str | None, dialect: Dialect) -> V | None:
        return None if value is None else self.model.model_validate_json(value)
