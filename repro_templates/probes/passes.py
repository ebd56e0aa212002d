"""Follows the passes that run, inside `Sequential` and the compiler's own pipelines too.

Options: `skip`, passes to leave out; `skip_script`, to leave out all that the script applies;
`show`, the pass whose module to hand back as `before.txt` and `after.txt`. A pass is named
`script Name` or `compiler Name`, by who applied it. The passes that a pass runs for itself count
as part of it. With `verify`, each module is checked to be well formed.

The script's schedule primitives are followed too, as `schedule name`. With `keep`, a schedule hands
out its module as it was after that many of them; `show_at` is `show` for the one at that position.
"""

import contextlib
import inspect
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from repro_templates import compat
from repro_templates.patching import when_imported, wrap
from repro_templates.probes.recorder import Recorder
from repro_templates.probes.well_formed import Verifier

KEPT_TEXT = 100_000
MOST_PRIMITIVES = 200
_PIPELINE = re.compile(r"^sequential$|pipeline$")
_NO_PRIMITIVE = re.compile(r"_|get(_|$)|sample_|(copy|seed|fork_seed|show|work_on)$")


class _Tracer:
    def __init__(self, recorder: Recorder, options: dict[str, Any]) -> None:
        self.recorder = recorder
        self.skip, self.show = options.get("skip", []), options.get("show")
        self.skip_script = options.get("skip_script", False)
        self.verifier = Verifier(recorder) if options.get("verify") else None
        self.public_names: dict[str, str] = {}
        self.groups: set[str] = set()
        self.scope = "compiler"
        self.open: list[str | None] = []
        """The passes now running, outermost first. None for a group, or a pass's own helper."""
        self.hash_before = 0
        self.shown = False
        self.seen: dict[str, Any] = {"changed": [], "running": None, "errors": {}}

    def name(self, info: Any) -> str | None:
        name = str(info.name)
        if any(self.open) or name in self.groups or _PIPELINE.search(name):
            return None
        return f"{self.scope} {self.public_names.get(name, name.rpartition('.')[2])}"

    def note(self, **changes: Any) -> None:
        self.seen |= changes
        self.recorder.report("passes", self.seen)

    def should_run(self, module: Any, info: Any) -> bool:
        name = self.name(info)
        return name not in self.skip and not (self.skip_script and name and self.scope == "script")

    def before(self, module: Any, info: Any) -> None:
        self.open.append(name := self.name(info))
        if name:
            self.hash_before = _hash(module)
            if self.verifier:
                self.verifier.before(module, self.hash_before)
            self.note(running=name)
            self.save(name, "before.txt", module)

    def after(self, module: Any, info: Any) -> None:
        # A pass may swallow the error of a helper, which then never reports its end.
        while self.open and not self.open[-1] and any(self.open) and self.ends_outer(info):
            self.open.pop()
        if self.open and (name := self.open.pop()):
            changed = (now := _hash(module)) != self.hash_before
            if self.verifier:
                self.verifier.after(name, module, now)
            self.save(name, "after.txt", module)
            self.shown |= changed and name == self.show
            news = [name] if changed and name not in self.seen["changed"] else []
            self.note(running=None, changed=self.seen["changed"] + news)

    def ends_outer(self, info: Any) -> bool:
        name = self.public_names.get(str(info.name), str(info.name).rpartition(".")[2])
        return f"{self.scope} {name}" in self.open

    def save(self, name: str, file: str, module: Any) -> None:
        if name == self.show and not self.shown:
            _save(file, module)

    def on_error(self, line: int) -> None:
        self.open.clear()
        self.note(errors={str(line): self.seen["running"]} | self.seen["errors"], running=None)

    def applied(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self.recorder.depth:
            return original(*args, **kwargs)
        self.scope = "script"
        try:
            return original(*args, **kwargs)
        finally:
            self.scope = "compiler"

    def grouped(self, original: Callable[..., Any], group: Any, *args: Any, **kwargs: Any) -> None:
        original(group, *args, **kwargs)
        self.groups.add(str(group.info.name))

    def made(self, public: str, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """A pass's own name is often not the one by which people call it."""
        step = original(*args, **kwargs)
        with contextlib.suppress(AttributeError):
            if step.info.name != "sequential":
                self.public_names[str(step.info.name)] = public
            for part in step.passes:
                self.public_names.setdefault(str(part.info.name), public)
        return step


class _Schedules:
    def __init__(self, tracer: _Tracer, options: dict[str, Any]) -> None:
        self.tracer = tracer
        self.keep, self.show_at = options.get("keep"), options.get("show_at")
        self.applied: list[str] = []
        self.frozen: dict[int, tuple[Any, Any]] = {}
        """A schedule and the module to hand out. Holding the first keeps its id its own."""

    def watch(self, library: ModuleType) -> None:
        if not (schedule := getattr(library, "Schedule", None)):
            return
        current = schedule.mod.fget
        schedule.mod = property(lambda one: self.frozen.get(id(one), (one, current(one)))[1])
        for name, value in list(vars(schedule).items()):
            if inspect.isfunction(value) and not _NO_PRIMITIVE.match(name):
                wrap(f"{library.__name__}:Schedule.{name}", partial(self.apply, f"schedule {name}"))

    def apply(
        self, name: str, original: Callable[..., Any], schedule: Any, *args: Any, **kwargs: Any
    ) -> Any:
        # A pass or another primitive is at work, or a search that applies them by the thousand.
        if self.tracer.seen["running"] or len(self.applied) >= MOST_PRIMITIVES:
            return original(schedule, *args, **kwargs)
        position = len(self.applied)
        if self.keep is not None and position >= self.keep:
            self.frozen[id(schedule)] = (schedule, schedule.mod)
        if is_shown := position == self.show_at or name == self.tracer.show:
            _save("before.txt", schedule.mod)
        self.tracer.note(running=name)
        result = original(schedule, *args, **kwargs)
        if is_shown:
            _save("after.txt", schedule.mod)
        self.applied.append(name)
        self.tracer.note(running=None, primitives=self.applied)
        return result


def _save(file: str, module: Any) -> None:
    folder = Path(os.environ["TRIAL_OUT"])
    (folder / "after.txt").unlink(missing_ok=True)
    with contextlib.suppress(Exception):  # a broken module may not print
        (folder / file).write_text(str(module)[:KEPT_TEXT])


def _hash(module: Any) -> int:
    try:
        return int(compat.find("tvm_ffi.structural_hash")(module))
    except Exception:
        return id(module)


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    tracer = _Tracer(recorder, options)

    def name_passes(library: ModuleType) -> None:
        for name, value in list(vars(library).items()):
            if name[0].isupper() and type(value).__name__ == "function":
                wrap(f"{library.__name__}:{name}", partial(tracer.made, name))

    def attach(tvm: ModuleType) -> None:
        hooks = {
            "should_run": lambda _, *args: tracer.should_run(*args),
            "run_before_pass": lambda _, *args: tracer.before(*args),
            "run_after_pass": lambda _, *args: tracer.after(*args),
        }
        instrument = tvm.ir.instrument.pass_instrument(type("Tracer", (), hooks))()
        tvm.transform.PassContext.current().override_instruments([instrument])

        def new_context(original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
            if len(args) < 5 and not any(
                i.same_as(instrument) for i in kwargs.get("instruments") or []
            ):
                kwargs["instruments"] = [*(kwargs.get("instruments") or []), instrument]
            original(*args, **kwargs)

        wrap("tvm.ir.transform:PassContext.__init__", new_context)

    when_imported("tvm", attach)
    for library in compat.PASS_HOMES:
        when_imported(f"tvm.{library}.transform", name_passes)
    schedules = _Schedules(tracer, options)
    for library in compat.TIR_HOMES:
        when_imported(f"tvm.{library}.schedule.schedule", schedules.watch)
    wrap("tvm.ir.transform:Pass.__call__", tracer.applied)
    wrap("tvm.ir.transform:Sequential.__init__", tracer.grouped)
    recorder.on_error.append(tracer.on_error)
