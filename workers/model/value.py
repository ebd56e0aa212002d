"""What every value shares: it is typed, immutable and JSON-serializable."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field


class Value(BaseModel):
    """Values are stored as JSON, so a field added later needs a default."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Blob(Value):
    """A file in the blob store, named by its content."""

    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int
