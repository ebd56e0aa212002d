"""The operator's token: a Bearer token for programs, or the password that a browser asks for."""

import base64
import hmac

from pydantic import SecretStr

from bot.store import Store

CHALLENGE = {"WWW-Authenticate": 'Basic realm="tvm-repro", charset="UTF-8"'}


def readable(store: Store, token: SecretStr | None) -> Store:
    """What visitors may read: everything if a token guards the pages, or else the public view."""
    return store if token else store.public()


def allows(token: SecretStr | None, authorization: str) -> bool:
    if not token:  # An empty one is false too.
        return True
    scheme, _, value = authorization.partition(" ")
    offered = value.encode("latin-1")
    if scheme.lower() == "basic":
        try:
            offered = base64.b64decode(offered).partition(b":")[2]
        except ValueError:
            return False
    return hmac.compare_digest(offered, token.get_secret_value().encode())
