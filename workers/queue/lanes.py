"""Each lane has workers of its own, so a short stage never waits behind a long one."""

from workers.stages import Stage

WORKER_LANES = tuple(dict.fromkeys(stage.queue for stage in Stage))
CHANGES_LANE = Stage.TRY.queue
"""Where reviews and comparisons wait."""


def queue_name(lane: str, device: str = "") -> str:
    return f"{lane}.{device}" if device else lane
