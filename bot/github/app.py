"""What only a GitHub App's own key can do: name itself, get tokens and replay deliveries."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jwt
from github import Auth

from bot.github.api import Api
from bot.github.errors import Denied, Gone
from bot.github.values import seconds
from bot.settings import Settings

REFRESH_SECONDS = 120
"""A token is replaced this long before it expires."""


@dataclass(frozen=True)
class Installation:
    api: Api
    expires_at: float


class App:
    def __init__(self, settings: Settings) -> None:
        if not (settings.github_app_id and settings.github_app_key):
            raise Denied(
                "A GitHub App needs both TVM_REPRO_GITHUB_APP_ID and TVM_REPRO_GITHUB_APP_KEY."
            )
        auth = Auth.AppAuth(settings.github_app_id, settings.github_app_key.get_secret_value())
        try:
            auth.create_jwt()
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise Denied(
                "TVM_REPRO_GITHUB_APP_KEY is not an RSA private key. Set "
                "TVM_REPRO_GITHUB_APP_KEY_FILE to the .pem file from the App's settings page."
            ) from None
        self._settings = settings
        self._api = Api(settings, auth)
        self._installations: dict[str, Installation] = {}

    def describe(self) -> dict[str, Any]:
        return dict(self._api.call("GET", "/app"))

    def installation(self, repository: str) -> dict[str, Any]:
        try:
            return dict(self._api.call("GET", f"/repos/{repository}/installation"))
        except Gone:
            raise Denied(
                f"The App is not installed on {repository}. Install it from its settings page."
            ) from None

    def api_for(self, repository: str) -> Api:
        known = self._installations.get(repository)
        if not known or known.expires_at - time.time() < REFRESH_SECONDS:
            path = f"/app/installations/{self.installation(repository)['id']}/access_tokens"
            grant = self._api.call("POST", path, {})
            api = Api(self._settings, Auth.Token(grant["token"]))
            known = Installation(api, seconds(grant["expires_at"]))
            self._installations[repository] = known
        return known.api

    def forget_token(self, repository: str) -> None:
        self._installations.pop(repository, None)

    def failed_deliveries(self, since: float) -> Iterator[tuple[str, int]]:
        """The GUID and newest attempt of each delivery that no attempt got through."""
        newest: dict[str, int] = {}
        arrived = set()
        for attempt in self._api.pages("/app/hook/deliveries"):
            if seconds(attempt["delivered_at"]) < since:
                break
            newest.setdefault(attempt["guid"], attempt["id"])
            # What the listener refused as malformed or too large, it would refuse again.
            if attempt["status"] == "OK" or attempt["status_code"] in (400, 413):
                arrived.add(attempt["guid"])
        return (item for item in reversed(newest.items()) if item[0] not in arrived)

    def redeliver(self, attempt: int) -> None:
        self._api.call("POST", f"/app/hook/deliveries/{attempt}/attempts")
