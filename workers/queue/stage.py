"""One stage in a process of its own: an Assignment comes in, and Tickets go out, one a line.

So a stage can be cancelled at any moment, and an idle worker keeps none of its memory.
"""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable

from repro_templates.runner.priority import pass_niceness_to_session
from workers.engine import run_stage
from workers.errors import BadInput, Fault, is_outage
from workers.model.case import Case
from workers.model.order import AnyOrder, ComparisonOrder, Order, ReviewOrder
from workers.queue.lifeline import follow_parent
from workers.queue.logs import redact, start_logging
from workers.queue.messages import Assignment, OrderResult, Ticket
from workers.settings import WorkerSettings
from workers.trials.lab import Lab


def perform(assignment: Assignment, progress: Callable[[str], None]) -> Ticket:
    started = time.monotonic()
    order = assignment.order
    try:
        with Lab(
            order.case if isinstance(order, Order) else Case(), WorkerSettings(), progress
        ) as lab:
            if not all(map(lab.catalog.find, assignment.new_releases)):
                lab.catalog.refresh()
            result = _result_of(order, lab)
    except BadInput as error:
        return Ticket(state="refused", note=redact(str(error)))
    except Exception as error:
        if is_outage(error):
            return Ticket(state="blocked", note=redact(str(error)))
        if not isinstance(error, Fault):
            logging.exception("The stage failed.")
        return Ticket(state="failed", note=redact(f"{type(error).__name__}: {error}"))
    return Ticket(state="done", result=result, seconds=time.monotonic() - started)


def _result_of(order: AnyOrder, lab: Lab) -> OrderResult:
    # The imports are late so that a first verdict does not wait for them.
    match order:
        case Order():
            return run_stage(order, lab)
        case ReviewOrder():
            from workers.changes.review import review_order

            return review_order(order, lab)
        case ComparisonOrder():
            from workers.compare.suites import compare_order

            return compare_order(order, lab)


def main(worker: int) -> None:
    # The group holds installers and git too.
    signal.signal(signal.SIGTERM, lambda *_: os.killpg(0, signal.SIGKILL))
    follow_parent(worker, signal.SIGTERM)
    os.nice(5)  # On a shared machine, deliveries and heartbeats go first.
    pass_niceness_to_session()
    start_logging("stage")
    channel, turn = os.fdopen(os.dup(1), "w", encoding="utf-8"), threading.Lock()
    os.dup2(2, 1)

    def say(ticket: Ticket) -> None:
        with turn:
            print(ticket.model_dump_json(), file=channel, flush=True)

    assignment = Assignment.model_validate_json(sys.stdin.buffer.read())
    say(perform(assignment, lambda text: say(Ticket(state="running", note=text[:300]))))


if __name__ == "__main__":
    main(int(sys.argv[1]))
