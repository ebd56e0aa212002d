"""The settings of the side that faces people: a worker's, plus GitHub and the database."""

import re
import ssl
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, FilePath, SecretStr

from workers.settings import CommaList, WorkerSettings


def _repository_names(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", name, re.ASCII):
            raise ValueError(f"{name!r} is not of the form owner/repo")
    return names


def _web_address(url: str) -> str:
    if url and not re.match(r"https?://[^/\s]", url):
        raise ValueError("it must start with http:// or https://")
    return url.rstrip("/")


def _proxy(url: SecretStr) -> SecretStr:
    _web_address(url.get_secret_value())
    return url


def _certificates(file: Path) -> Path:
    try:
        ssl.create_default_context(cafile=file)
    except OSError:
        raise ValueError(f"{file} holds no certificate in PEM form that can be read") from None
    return file.absolute()


WebAddress = Annotated[str, AfterValidator(_web_address)]


class Settings(WorkerSettings):
    github_api_url: WebAddress = "https://api.github.com"
    github_token: SecretStr | None = None
    github_app_id: str | None = None
    github_app_key: SecretStr | None = None
    github_login: str | None = None
    """The token's own login, for a token that may not ask GitHub for it."""
    webhook_secret: SecretStr | None = None
    repositories: Annotated[CommaList, AfterValidator(_repository_names)] = ()
    maintainers: CommaList = ()
    """Logins that may give every command, whatever their role. Compare them in lower case."""
    polling: bool = False
    database_url: SecretStr | None = None
    links: dict[str, Path] = Field(default_factory=dict)
    fetch: bool = True
    download_proxy: Annotated[SecretStr, AfterValidator(_proxy)] | None = None
    download_ca_bundle: Annotated[FilePath, AfterValidator(_certificates)] | None = None

    public_url: WebAddress = ""
    pages_token: SecretStr | None = None
    labels: bool = False
    label_prefix: str = Field("repro: ", max_length=30)
    shadow: bool = False
    auto_review: bool = False
    """Review each pull request when it opens or is pushed to."""
    auto_compare: str = "*"
    """The cases that are compared when a release appears, as for `compare --only`."""

    rerun_quota: int = Field(5, ge=0)
    author_quota: int = Field(30, ge=1)
    daily_quota: int = Field(2000, ge=1)

    job_attempts: int = Field(4, ge=1)
    lease_seconds: float = Field(30, gt=0)
    retry_seconds: float = Field(10, gt=0)
    write_seconds: float = Field(1, ge=0)
    poll_seconds: float = Field(60, gt=0)
    catch_up_seconds: float = Field(600, gt=0)
    watch_seconds: float = Field(3600, gt=0)

    def secrets(self) -> list[str]:
        """What must never reach a log or a page."""
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
