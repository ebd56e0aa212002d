"""Each lane has workers of its own, so a short stage never waits behind a long one."""

from workers.stages import Stage

LANE_OF = {stage: stage.queue for stage in Stage}
WORKER_LANES = tuple(dict.fromkeys(LANE_OF.values()))


def queue_name(lane: str, device: str = "") -> str:
    return f"{lane}.{device}" if device else lane
