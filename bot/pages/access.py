"""The operator's token: a Bearer token for programs, or the password that a browser asks for."""

import base64
import hmac

from pydantic import SecretStr

CHALLENGE = {"WWW-Authenticate": 'Basic realm="tvm-repro", charset="UTF-8"'}


def allows(token: SecretStr | None, authorization: str) -> bool:
    if token is None or not token.get_secret_value():
        return True
    scheme, _, value = authorization.partition(" ")
    offered = value.encode("latin-1")
    if scheme.lower() == "basic":
        try:
            offered = base64.b64decode(offered).partition(b":")[2]
        except ValueError:
            return False
    return hmac.compare_digest(offered, token.get_secret_value().encode())
