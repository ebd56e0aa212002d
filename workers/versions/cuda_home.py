"""NVIDIA's wheels, laid out as the CUDA toolkit that TVM and NVRTC look for."""

import os
import shutil
from pathlib import Path

CUDA_HOME = "cuda_home"
"""The folder, in the `nvrtc` layer, to name in `CUDA_PATH`."""
CUDA_TOOLS = {
    "nvrtc": "nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12"
    " nvidia-cuda-nvcc-cu12 cuda-bindings<13 cuda-pathfinder",
    "cudart": "nvidia-cuda-runtime>=13,<14",
}
"""Asked for like modules: CUDA's compiler, which needs no GPU, and the runtime that TVM links."""
CUDART_LIBRARIES = "nvidia/cu13/lib"
DRIVER_LIBRARIES = "/usr/local/nvidia/lib64"
"""Where Kubernetes mounts the driver, unknown to `ldconfig`."""


def add_cuda_home(layer: Path) -> None:
    home = layer / CUDA_HOME
    for headers in layer.glob("nvidia/*/include"):
        shutil.copytree(
            headers,
            home / "include",
            copy_function=os.link,
            ignore=shutil.ignore_patterns("__init__.py", "__pycache__"),
            dirs_exist_ok=True,
        )
    home.mkdir(exist_ok=True)
    (home / "lib64").symlink_to("../nvidia/cuda_nvrtc/lib")
