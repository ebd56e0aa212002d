"""Targets as people name them, and as every release of TVM accepts them."""

from collections.abc import Collection

from pydantic import JsonValue

from repro_templates.compat import DEFAULT_CUDA_ARCH, TARGET_KINDS
from workers.errors import BadInput

KINDS = TARGET_KINDS
CROSS = {
    "aarch64": "llvm -mtriple=aarch64-linux-gnu",
    "riscv64": "llvm -mtriple=riscv64-linux-gnu -mabi=lp64d -mattr=+64bit,+m,+f,+d",
    "wasm32": "llvm -mtriple=wasm32-unknown-unknown-wasm",
}
_LISTS = ("mattr", "keys", "libs", "cl-opt")


def parse_target(text: str) -> dict[str, JsonValue]:
    """`llvm -mcpu=x` as the dict that TVM wants from 0.25 on."""
    kind, *options = text.split() or [""]
    target: dict[str, JsonValue] = {"kind": kind}
    for option in options:
        name, stated, value = option.lstrip("-").partition("=")
        if name in _LISTS:
            target[name] = list[JsonValue](value.split(","))
        else:
            target[name] = int(value) if value.isdigit() else value if stated else True
    return target


def names_the_scripts_target(name: str, kind: str, script: str) -> bool:
    """Whether a target with options, such as a cross `llvm`, is the one that the script states."""
    options = parse_target(CROSS.get(name.removeprefix("llvm-"), name))
    stated = [str(value) for key, value in options.items() if key in ("mtriple", "mcpu", "arch")]
    return options["kind"] == kind and bool(stated) and all(value in script for value in stated)


def target_options(name: str, devices: Collection[str] = ()) -> dict[str, JsonValue]:
    """For a target that a maintainer asked for, on a worker with these devices."""
    target = parse_target(CROSS.get(name.removeprefix("llvm-"), name))
    if target["kind"] not in KINDS:
        known = ", ".join([*KINDS, *CROSS])
        raise BadInput(f"`{name}` is not a target. Choose from {known}.")
    # TVM asks a GPU for its own architecture, and a kernel built for another may not load on it.
    if target["kind"] == "cuda" and "cuda" not in devices:
        target.setdefault("arch", DEFAULT_CUDA_ARCH)
    return target
