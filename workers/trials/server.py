"""The outside end of one fork server."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import repro_templates
from repro_templates.probes.frames import without_our_paths
from repro_templates.runner import wire
from workers.errors import BadInput, Fault
from workers.model.observation import Observation, Raised
from workers.model.trial import Build, Trial
from workers.sandbox.interface import SCRATCH, Launch, Sandbox
from workers.versions.environments import Environment

ANSWER_LIMIT = 768 << 20
START_SECONDS = 180
GRACE_SECONDS = 60
_CODE = "/opt/tvm-repro"


class Server:
    """Runs one trial at a time. It serves one report, since a trial can tamper with it."""

    def __init__(
        self,
        sandbox: Sandbox,
        environment: Environment,
        layers: Sequence[Path],
        devices: Sequence[str],
        variables: Mapping[str, str] = {},
        memory_mb: int = 0,
    ) -> None:
        mounts = environment.mounts | {str(layer): layer for layer in layers}
        mounts[f"{_CODE}/repro_templates"] = Path(repro_templates.__file__).parent
        env = {**environment.env, **variables} | {"PYTHONPATH": _CODE, "TVM_BACKTRACE": "1"}
        command = [str(environment.python), "-m", "repro_templates.runner"]
        self._confined = sandbox.start(Launch(command, mounts, env))
        self._layers, self._machine = layers, {"devices": devices, "memory_mb": memory_mb}
        self._received = bytearray()
        self._last_words: Observation | None = None

    @property
    def alive(self) -> bool:
        return self._last_words is None

    def set_up(self, build: Build, files: Mapping[str, bytes], preload: str) -> None:
        """Hand over the Case's files, and import what the source `preload` imports."""
        setup = {
            "scratch": SCRATCH,
            "layers": list(map(str, self._layers)),
            "overlay": build.overlay,
            "preload": preload,
        }
        try:
            self._ask(setup, files, START_SECONDS)
        except (OSError, EOFError, ValueError) as error:
            words = without_our_paths(self._confined.errors())
            if self._confined.exceeded():
                self.close()
                raise BadInput(
                    f"TVM {build.version} and the report's packages cannot even be imported "
                    "within TVM_REPRO_MEMORY_MB. Raise it: the default is 4096."
                ) from error
            if "No space left" in words:
                self._die(Observation(ending="limit", limit="disk", stderr=words))
            elif build.overlay or build.wheel or build.local:
                # Python from another commit often does not fit the wheel's native code.
                last = (words.strip().splitlines() or [repr(error)])[-1]
                raised = Raised(type="ImportError", message=f"this build does not load: {last}")
                self._die(Observation(ending="exit", status=1, stderr=words, raised=(raised,)))
            else:
                self.close()
                raise Fault(f"TVM {build.version} did not start: {words[-2000:]}") from error

    def run(self, trial: Trial) -> Observation:
        if self._last_words:
            return self._last_words
        request = trial.model_dump(mode="json", exclude={"files"})
        request["program"]["source"] = trial.program.source  # JSON has only a template's name
        request |= self._machine
        patience = trial.seconds * wire.CROWDED + GRACE_SECONDS
        try:
            answer, files = self._ask(request, trial.files, patience)
            observation = Observation.model_validate(answer | {"files": files})
        except (OSError, EOFError, ValueError, TypeError, RecursionError):
            words = f"The program broke its sandbox's runner.\n{self._confined.errors()}"
            observation = Observation(ending="limit", stderr=without_our_paths(words))
            exceeded = self._confined.exceeded()
            return self._die(observation.but(limit=exceeded))
        if self._confined.exceeded() or observation.signal == "SIGKILL":
            return observation.but(ending="limit", limit="memory", signal=None)
        return observation

    def close(self) -> None:
        self._confined.close()

    def _die(self, last_words: Observation) -> Observation:
        self._last_words = last_words
        self.close()
        return last_words

    def _ask(
        self, message: Mapping[str, Any], files: Mapping[str, bytes], seconds: float
    ) -> tuple[dict[str, Any], dict[str, bytes]]:
        deadline = time.monotonic() + seconds

        def read(size: int) -> bytes:
            while len(self._received) < size:
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                if not (chunk := self._confined.receive(left)):
                    raise EOFError
                self._received += chunk
            data = bytes(memoryview(self._received)[:size])
            del self._received[:size]
            return data

        self._confined.send(wire.pack(message, files))
        return wire.unpack(read, ANSWER_LIMIT)
