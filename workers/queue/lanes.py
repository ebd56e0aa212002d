"""Each lane has workers of its own, so a short stage never waits behind a long one."""

from workers.model.order import Stage

LANE_OF = {
    Stage.MATRIX: "verdict",
    Stage.BISECT: "bisect",
    Stage.TRY: "bisect",
    Stage.MINIMIZE: "minimize",
}
WORKER_LANES = tuple(dict.fromkeys(LANE_OF.values()))


def queue_name(lane: str, device: str = "") -> str:
    return f"{lane}.{device}" if device else lane
