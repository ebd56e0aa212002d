"""Finds the pass that turned a well-formed module into the one that is now malformed."""

import pkgutil
from contextlib import suppress
from typing import Any

from repro_templates import compat
from repro_templates.probes.recorder import Recorder


def _is_well_formed(module: Any) -> bool:
    """By TVM's own checks. Old releases return False where new ones raise."""
    checks = [pkgutil.resolve_name("tvm.relax.analysis:well_formed")]
    for home in compat.TIR_HOMES:
        with suppress(ImportError, AttributeError):
            checks.append(pkgutil.resolve_name(f"tvm.{home}.analysis:verify_well_formed"))
            break
    try:
        return all(check(module) is not False for check in checks)
    except Exception:
        return False


class Verifier:
    """The probe `passes` calls it around each pass, with the module's structural hash."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.hash: int | None = None
        self.is_sound = False

    def before(self, module: Any, hash: int) -> None:
        if hash != self.hash:  # it is not what the last pass left
            self.hash, self.is_sound = hash, _is_well_formed(module)
            # A compiler goes on with a part of the module, which may hold the flaw or not.
            if self.is_sound:
                self.recorder.report("malformed", {})

    def after(self, name: str, module: Any, hash: int) -> None:
        if hash == self.hash:
            return
        was_sound, self.hash, self.is_sound = self.is_sound, hash, _is_well_formed(module)
        if was_sound != self.is_sound:
            self.recorder.report("malformed", {"since": name} if was_sound else {})
