"""All that the bot and its workers say to each other, beyond the task itself.

A ticket is one Redis key, named for a job's lease. The bot offers it, one worker claims it and
keeps it alive, and leaves the Findings in it. A worker whose ticket is gone stops.
"""

import time
from typing import cast

import redis

from workers.errors import BadInput, Fault
from workers.queue.messages import OFFERED, Advert, Assignment, Ticket

SOCKET_SECONDS = 2
KEEP_SECONDS = 24 * 3600
ADVERT_SECONDS = 10
_TICKET, _ADVERT = "tvm-repro:ticket:", "tvm-repro:worker:"
_SWAP = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return false end
return redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
"""


class Tickets:
    def __init__(self, broker_url: str | None) -> None:
        try:
            self.redis = redis.Redis.from_url(
                broker_url or "",
                socket_timeout=SOCKET_SECONDS,
                socket_connect_timeout=SOCKET_SECONDS,
            )
        except ValueError:
            raise BadInput(
                "TVM_REPRO_BROKER_URL must name a Redis, as redis://:PASSWORD@HOST:6379/0. "
                "Only `tvm-repro serve` can start its own."
            ) from None

    def check(self) -> None:
        try:
            self.revoke("check")
        except (redis.AuthenticationError, redis.ResponseError) as error:
            raise BadInput(
                f"Redis refused ({error}). Check TVM_REPRO_BROKER_URL, and that it is 6.2 or newer."
            ) from None
        except redis.RedisError as error:
            raise Fault(f"Redis does not answer ({error}). Check TVM_REPRO_BROKER_URL.") from None

    def offer(self, lease: str) -> None:
        self.redis.set(_TICKET + lease, OFFERED.model_dump_json(), ex=KEEP_SECONDS)

    def read(self, lease: str) -> tuple[Ticket | None, float]:
        """The ticket, and when it expires."""
        key = _TICKET + lease
        both = self.redis.pipeline()
        both.get(key)
        both.pttl(key)
        content, milliseconds = both.execute()
        return _parse(content), time.time() + milliseconds / 1000

    def revoke(self, lease: str) -> Ticket | None:
        return _parse(cast(bytes | None, self.redis.getdel(_TICKET + lease)))

    def claim(self, assignment: Assignment) -> bool:
        """True for one worker only, however many copies of the task there are."""
        offered, running = OFFERED.model_dump_json(), Ticket(state="running").model_dump_json()
        milliseconds = str(int(assignment.lease_seconds * 1000))
        key = _TICKET + assignment.lease
        return bool(self.redis.eval(_SWAP, 1, key, offered, running, milliseconds))

    def update(self, assignment: Assignment, ticket: Ticket) -> bool:
        """False if it was revoked or has expired."""
        milliseconds = int((KEEP_SECONDS if ticket.ended else assignment.lease_seconds) * 1000)
        key = _TICKET + assignment.lease
        return bool(self.redis.set(key, ticket.model_dump_json(), px=milliseconds, xx=True))

    def advertise(self, advert: Advert) -> None:
        self.redis.set(_ADVERT + advert.name, advert.model_dump_json(), ex=ADVERT_SECONDS)

    def withdraw(self, advert: Advert) -> None:
        self.redis.delete(_ADVERT + advert.name)

    def workers(self) -> list[Advert]:
        keys = set(self.redis.scan_iter(_ADVERT + "*", count=1000))
        found = cast(list[bytes | None], self.redis.mget(keys)) if keys else []
        return [Advert.model_validate_json(content) for content in found if content]


def _parse(content: bytes | None) -> Ticket | None:
    try:
        return Ticket.model_validate_json(content) if content else None
    except ValueError:
        return Ticket(state="failed", note="The worker's answer could not be read.")
