"""The settings that a worker needs. None of them is a GitHub credential or a database."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split(value: object) -> object:
    if isinstance(value, str):
        return tuple(filter(None, map(str.strip, value.split(","))))
    return value


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class WorkerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TVM_REPRO_", frozen=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".local/state/tvm-repro")
    cache: Path = Field(default_factory=lambda: Path.home() / ".cache/tvm-repro")
    broker_url: str | None = None
    files_url: str | None = None
    versions: CommaList = ()
    tvm_git: str = "https://github.com/apache/tvm.git"
    commit_wheels: str | None = None
    devices: CommaList = ()
    run_seconds: float = Field(60, gt=0)
    hang_seconds: float = Field(15, gt=0)
    bisect_seconds: float = Field(300, gt=0)
    minimize_seconds: float = Field(240, gt=0)

    index_url: str | None = None
    community_builds: bool = True
    wheels: CommaList = ()

    memory_mb: int = Field(4096, ge=64)
    disk_mb: int = Field(1024, ge=1)
    processes: int = Field(512, ge=8)
