"""How a run of many tests tells what each did. A line is written as it happens, so that a crash
keeps the earlier results and shows which test it ended.
"""

import json
import os
import time
from pathlib import Path

from repro_templates.probes import frames

REQUEST, RESULTS = "request.json", "results.jsonl"
STARTED, PASSED, FAILED, NOT_RUN = "started", "passed", "failed", "not-run"


def tell(name: str, status: str, error: BaseException | None = None, detail: str = "") -> None:
    line = {"name": name, "status": status, "detail": detail[:2000], "cpu": time.process_time()}
    with Path(os.environ["TRIAL_OUT"], RESULTS).open("a") as results:
        print(json.dumps(line | {"raised": _described(error) if error else None}), file=results)


def _described(error: BaseException) -> dict[str, object]:
    stack = frames.as_json(frames.of_error(error))
    message = frames.without_our_paths(str(error))[:2000]
    return {"type": type(error).__name__, "message": message, "frames": stack, "in_tvm": True}
