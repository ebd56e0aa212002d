"""NVIDIA's wheels, laid out as the CUDA toolkit that TVM and NVRTC look for."""

import os
import shutil
from pathlib import Path

CUDA_HOME = "cuda_home"
"""The folder, in the `nvrtc` layer, to name in `CUDA_PATH`."""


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
