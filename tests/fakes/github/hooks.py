"""Webhook deliveries: signed, logged, and held, dropped or repeated on request."""

import hashlib
import hmac
import http.client
import json
import time
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass
class Delivery:
    event: str
    payload: dict
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass
class Attempt:
    id: int
    delivery: Delivery
    status: int
    """0 when no answer came."""
    redelivery: bool
    at: float = field(default_factory=time.time)


class Hooks:
    def __init__(self):
        self.url = None
        self.secret = "webhook-secret-of-the-fake"
        self.attempts = []
        self._held = None

    def headers(self, delivery, body):
        signature = hmac.new(self.secret.encode(), body, hashlib.sha256).hexdigest()
        return {
            "Content-Type": "application/json",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-Hub-Signature-256": f"sha256={signature}",
        }

    def fire(self, event, payload):
        delivery = Delivery(event, payload)
        if self._held is not None:
            self._held.append(delivery)
        elif self.url:
            self.deliver(delivery)

    def deliver(self, delivery):
        """One attempt. Like GitHub, the fake never retries by itself."""
        address, body = urlsplit(self.url), json.dumps(delivery.payload).encode()
        try:
            with closing(http.client.HTTPConnection(address.netloc, timeout=10)) as connection:
                connection.request("POST", address.path, body, self.headers(delivery, body))
                status = connection.getresponse().status
        except (OSError, http.client.HTTPException):
            status = 0
        self.log(delivery, status)
        return status

    def log(self, delivery, status):
        again = any(attempt.delivery is delivery for attempt in self.attempts)
        self.attempts.append(Attempt(len(self.attempts) + 1, delivery, status, again))

    @contextmanager
    def held(self):
        """Collect deliveries without sending them: the caller delays or drops them."""
        self._held = []
        try:
            yield self._held
        finally:
            self._held = None
