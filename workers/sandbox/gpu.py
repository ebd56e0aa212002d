"""NVIDIA's devices, as a sandbox is given them."""

from pathlib import Path

CONTROL = "/dev/nvidiactl"
"""There is no CUDA without it."""


def device_files() -> list[str]:
    return sorted(str(path) for path in Path("/dev").glob("nvidia*") if path.is_char_device())
