"""Lifts the case out of a script: its model or module, and what the script did with that.

It reports a recording at each of the first few failures, and when the script ends.
With the option `eager` it reports before each step, for a run that will crash or hang. The option
`compared` says that the reproduction will run a reference.
"""

import ast
import contextlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

from repro_templates.compat import COMPILERS, PASS_HOMES, member
from repro_templates.formats import FORMATS, oracle, reducer
from repro_templates.formats.protocol import ImporterCall
from repro_templates.patching import when_imported, wrap
from repro_templates.probes.activity import split_compile_call
from repro_templates.probes.recorder import Recorder

MOST_RECORDINGS = 4
LONGEST_MODULE = 200_000

Call = Callable[..., Any]


@dataclass
class _Recording:
    model: Any = None
    module: Any = None
    format: str = ""
    importer: str = ""
    flags: dict[str, Any] = field(default_factory=dict)
    passes: list[str] = field(default_factory=list)
    opt_level: int | None = None
    target: str | None = None
    compiler: str = ""
    runs: bool = False


class _Lift:
    def __init__(self, recorder: Recorder, eager: bool, compared: bool) -> None:
        self.recorder = recorder
        self.eager, self.compared = eager, compared
        self.recording = _Recording()
        self.last_result: Any = None
        self.feeds: dict[str, Any] = {}
        self.reported: dict[int, dict[str, Any]] = {}
        self.handed_over: tuple[str, int] | None = None
        self.made: dict[int, tuple[Any, list[str]]] = {}
        """The code that made each pass and target, by its id. Holding it keeps the id its own."""
        self.number = 0
        self.is_reported = True
        self.in_pass = self.in_other = False

    def changed(self) -> None:
        self.is_reported = False
        if self.eager:
            self.report(final=False)

    def import_model(
        self, format: str, importer: str, original: Call, *args: Any, **kwargs: Any
    ) -> Any:
        model, *flags = inspect.signature(original).bind(*args, **kwargs).arguments.items()
        self.recording = _Recording(model[1], format=format, importer=importer, flags=dict(flags))
        self.changed()
        return self.unwatched(original, *args, **kwargs)

    def unwatched(self, original: Call, *args: Any, **kwargs: Any) -> Any:
        self.in_other = True
        try:
            return original(*args, **kwargs)
        finally:
            self.in_other = False

    def make_pass(self, name: str, original: Call, *args: Any, **kwargs: Any) -> Any:
        step = original(*args, **kwargs)
        if _is_literal((args, kwargs)):
            arguments = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
            self.made[id(step)] = (step, [f"{name}({', '.join(arguments)})"])
        return step

    def make_sequence(self, original: Call, step: Any, *args: Any, **kwargs: Any) -> None:
        original(step, *args, **kwargs)
        inner = (args[0] if args else kwargs.get("passes")) or ()
        self.made[id(step)] = (step, [call for one in inner for call in self.calls_for(one)])

    def make_target(self, original: Call, target: Any, *args: Any, **kwargs: Any) -> None:
        original(target, *args, **kwargs)
        if args and _is_literal(args[0]):
            self.made[id(target)] = (target, [repr(args[0])])

    def code_for(self, target: Any) -> str:
        if id(target) in self.made:
            return self.made[id(target)][1][0]
        target = target or sys.modules["tvm"].target.Target.current(allow_none=True) or "llvm"
        return repr(target if _is_literal(target) else str(target))

    def watch_factories(self, home: str, module: ModuleType) -> None:
        for name, value in list(vars(module).items()):
            if name[0].isupper() and inspect.isfunction(value):
                wrap(
                    f"{module.__name__}:{name}", partial(self.make_pass, f"{home}.transform.{name}")
                )

    def calls_for(self, step: Any) -> list[str]:
        """How to make the pass again. Empty for the script's own, or one with unusual arguments."""
        if id(step) in self.made:
            return self.made[id(step)][1]
        name = type(step).__name__  # some passes are classes
        homes = (h for h in PASS_HOMES if hasattr(sys.modules.get(f"tvm.{h}.transform"), name))
        return [f"{home}.transform.{name}()" for home in homes if not name.endswith("Pass")][:1]

    def start_from(self, module: Any) -> None:
        if not self.recording.model and (
            self.recording.module is None or module is not self.last_result
        ):
            self.recording = _Recording(module=module)

    def apply_pass(self, original: Call, step: Any, mod: Any) -> Any:
        if self.in_other or (self.recorder.depth and not self.in_pass):
            return original(step, mod)
        if not self.in_pass:
            self.start_from(mod)
        names = self.calls_for(step)
        self.recording.passes += names
        self.note_context()
        outer, self.in_pass = self.in_pass, True
        try:
            # A pipeline has no public name, but the passes that it applies have.
            self.last_result = self.unwatched(original, step, mod) if names else original(step, mod)
        finally:
            self.in_pass = outer
        return self.last_result

    def compile(self, compiler: str, original: Call, *args: Any, **kwargs: Any) -> Any:
        if self.in_other or self.recorder.depth or not args:
            return original(*args, **kwargs)
        self.start_from(args[0])
        self.recording.compiler = compiler
        self.recording.target = self.code_for(split_compile_call(args, kwargs)[0])
        self.note_context()
        return self.unwatched(original, *args, **kwargs)

    def note_context(self) -> None:
        level = int(sys.modules["tvm"].transform.PassContext.current().opt_level)
        if level != 2:  # the default
            self.recording.opt_level = level
        self.changed()

    def about_to_run(self, compiled: Any) -> None:
        if not self.recording.runs:
            self.recording.runs = True
            self.changed()

    def note_feeds(self, original: Call, *args: Any, **kwargs: Any) -> Any:
        if self.recorder.called_by_script():
            dicts = [value for value in (*args, *kwargs.values()) if isinstance(value, dict)]
            self.feeds = dict(dicts[-1]) if dicts else {}
        return original(*args, **kwargs)

    def watch(self, emit: Callable[[str, Any], None], name: str, value: Any) -> None:
        emit(name, value)
        wrong = name == "comparisons" and value[0]["result"] not in ("equal", "rounding")
        if wrong or name == "raised":
            self.report()

    def report(self, final: bool = True) -> None:
        if self.is_reported or self.number >= MOST_RECORDINGS:
            return
        recording, name = self.recording, f"recording{self.number}"
        fields: dict[str, Any] = {"name": name, "passes": recording.passes}
        fields |= {
            "opt_level": recording.opt_level,
            "target": recording.target,
            "compiler": recording.compiler,
            "runs": recording.runs,
        }
        # What cannot be lifted is reduced as a script.
        with self.recorder.inside(), contextlib.suppress(Exception):
            fields |= (
                self.of_model(name)
                if recording.model
                else self.unwatched(_of_module, recording.module)
            )
            self.reported[self.number] = fields
            self.recorder.report("lift", list(self.reported.values()))
        self.is_reported = final
        self.number += final

    def of_model(self, name: str) -> dict[str, Any]:
        from repro_templates.formats.step import hand_over

        now, given = self.recording, []
        for execution in self.recorder.executions:
            imported = execution.compiled.lineage.imported
            if imported and imported.model is now.model:
                given = execution.inputs
        tools = reducer(now.format)
        call = ImporterCall(
            now.importer, now.model, dict(now.flags), given, self.feeds, self.compared
        )
        subject, replay = tools.capture(call)
        if self.handed_over != (name, id(now.model)):
            self.handed_over = (name, id(now.model))
            hand_over(subject, name, name)

        errors = self.recorder.errors
        frames = traceback.walk_tb(errors[-1].__traceback__ if errors else None)
        inner = [frame.f_locals for frame, _ in frames if "/tvm/" in frame.f_code.co_filename]
        blamed = [tools.converting(subject, variables) for variables in inner]
        return {
            "format": now.format,
            "replay": replay,
            "frontend": oracle(now.format).IMPORTERS[now.importer],
            "flags": {key: repr(v) for key, v in call.options.items() if _is_literal(v)},
            "blamed": [position for position in blamed if position is not None],
        }


def _is_literal(value: Any) -> bool:
    try:
        return bool(ast.literal_eval(repr(value)) == value)
    except (ValueError, SyntaxError):
        return False


def _is_relay(module: Any) -> bool:
    functions = getattr(module, "functions", {}).values()
    return any(type(function).__module__.startswith("tvm.relay") for function in functions)


def _of_module(module: Any) -> dict[str, Any]:
    """Its text, and the type of each binding, which turning one into a parameter needs."""
    tvm = sys.modules["tvm"]
    if _is_relay(module):
        text = tvm.relay.transform.InferType()(module).astext(show_meta_data=False)
        return {"types": dict(re.findall(r"(?m)^\s*(%\w+) = .*/\* ty=(Tensor\[.*?\]) ", text))}
    types = {}
    for name, function in module.functions.items():
        for block in getattr(function.body, "blocks", ()):
            for binding in block.bindings:
                with contextlib.suppress(Exception):  # not a tensor of static shape
                    var = binding.var
                    tensor = member(var, "ty")
                    shape = tuple(int(extent) for extent in tensor.shape)
                    dtype = re.sub(r"^T\.", "", str(tensor.dtype))
                    variable = member(var, "name")
                    types[f"{name.name_hint}.{variable}"] = f"R.Tensor({shape}, {dtype!r})"
    text = module.script()
    return {
        "types": types,
        "module_name": getattr(module, "__name__", None),
        "module_text": text if len(text) <= LONGEST_MODULE else None,
    }


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    lift = _Lift(recorder, options.get("eager", False), options.get("compared", False))
    for name, format in FORMATS.items():
        for importer in oracle(name).IMPORTERS:
            wrap(importer, partial(lift.import_model, name, importer))
        if format.fed_through:
            wrap(format.fed_through, lift.note_feeds)
    wrap("tvm.ir.transform:Pass.__call__", lift.apply_pass)
    wrap("tvm.ir.transform:Sequential.__init__", lift.make_sequence)
    wrap("tvm.target:Target.__init__", lift.make_target)
    for home in PASS_HOMES:
        when_imported(f"tvm.{home}.transform", partial(lift.watch_factories, home))
    for place in COMPILERS:
        wrap(place, partial(lift.compile, place))
    recorder.emit = partial(lift.watch, recorder.emit)  # type: ignore[method-assign]
    recorder.before_running.append(lift.about_to_run)
    recorder.on_finish.append(lift.report)
