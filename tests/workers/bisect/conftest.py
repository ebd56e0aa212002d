"""A real git history of a toy compiler, and a lab that runs its releases in this process."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.version import Version

from tests.harness.history import history  # noqa: F401
from workers.errors import BadInput, Fault
from workers.model.case import Case, Kind, Program, Symptom
from workers.model.findings import Findings, Run, Verdict
from workers.model.judgement import Expectation, Outcome
from workers.model.observation import Observation, Raised

BUG = "the axis is lost in conversion"


class Toy:
    """TVM in three files. `convert()` raises BUG or does not; `NATIVE` is the C++ file's text."""

    OPS, HELPERS, CORE = "python/tvm/ops.py", "python/tvm/helpers.py", "src/core.cc"
    parallelism = 2

    def __init__(self, history, settings, folder):  # noqa: F811
        self.history = history
        self.commit = history.commit
        self.settings = settings.model_copy(update={"tvm_git": str(history.folder)})
        self.case = Case(title="Conversion loses an axis")
        self.catalog = self.environments = self
        self.folder = folder
        self.versions = []
        self.uninstallable = set()
        self.runs = []
        self.scripts = []
        self.released = []

    def start(self, condition, helper="False"):
        """Release 1.0, in which the bug shows if `condition` holds."""
        ops = (
            f"def convert():\n    broken = {condition}\n    done = False\n    spare = 0\n"
            f"    if broken:\n        raise ValueError({BUG!r})\n    return done\n"
        )
        helpers = f"def helper():\n    return {helper}\n\n\ndef other():\n    return 0\n"
        self.commit("Start", {self.OPS: ops, self.HELPERS: helpers, self.CORE: "old\n"})
        self.publish("1.0")

    def pad(self, count):
        """Commits that change code which runs, and nothing else."""
        for _ in range(count):
            last = re.search(r"return \d+", (self.history.folder / self.HELPERS).read_text())[0]
            self.commit("Count on", {self.HELPERS: (last, f"return {self.history.count}")})

    def build(self, name, commit="HEAD"):
        package = self.folder / name / "tvm"
        package.mkdir(parents=True)
        for path in (self.OPS, self.HELPERS, self.CORE):
            text = self.history.git("show", f"{commit}:{path}") + "\n"
            (package / Path(path).name).write_text(text)

    def publish(self, version, tag=True):
        self.versions.append(version)
        self.build(version)
        if tag:
            self.history.git("tag", "v" + version.replace("rc", ".rc"))

    def wheel(self, commit):
        wheel = self.folder / "wheels" / f"tvm-0+g{commit[:9]}-py3-none-any.whl"
        wheel.parent.mkdir(exist_ok=True)
        wheel.touch()
        self.build(wheel.name, commit)
        return wheel

    def configure(self, **settings):
        self.settings = self.settings.model_copy(update=settings)

    def findings(self, failing="1.0", passing="2.0", failures=1, attempts=1):
        run = Run(version=failing, target="llvm", outcome=Outcome.REPRODUCED)
        runs = [run.but(failures=failures, attempts=attempts)]
        runs += [run.but(version=passing, outcome=Outcome.PASSED)] if passing else []
        runs.sort(key=lambda run: Version(run.version))
        return Findings(
            verdict=Verdict.FIXED if runs[-1].version == passing else Verdict.PRESENT,
            runs=runs,
            boundary=[run.version for run in runs] if passing else None,
            program=Program(source="convert()"),
            expectation=Expectation(symptom=Symptom(kind=Kind.EXCEPTION, messages=[BUG])),
        )

    def progress(self, text):
        pass

    def release(self, *builds):
        self.released += builds

    def releases(self):
        return [SimpleNamespace(version=each) for each in sorted(self.versions, key=Version)]

    def get(self, version):
        if version not in self.versions:
            raise BadInput(f"There is no build of TVM {version}.")
        return SimpleNamespace(version=version)

    def ensure(self, version, wheel=None):
        if version in self.uninstallable:
            raise Fault("The package index is down.")
        installed = self.folder / (wheel.name if wheel else version)
        return SimpleNamespace(version=version, site_packages=installed, commit=None)

    def cold(self, build, trial):
        self.runs.append(build)
        self.scripts.append(trial.program.source)
        package = self.ensure(build.version, build.wheel).site_packages / "tvm"
        names = {"NATIVE": (package / "core.cc").read_text(), "SEED": trial.seed}
        listing, raised, printed, loaded = "", [], "", False
        try:
            for file in ("helpers.py", "ops.py"):
                source = build.overlay.get(f"tvm/{file}", (package / file).read_text())
                functions = re.findall(r"^def (\w+)", source, re.MULTILINE)
                listing += "".join(f"python/tvm/{file}:{name}\n" for name in functions)
                exec(source, names)
            loaded = True
            printed = f"value {eval(trial.program.source, names)}"
        except Exception as error:
            raised = [Raised(type=type(error).__name__, message=str(error), in_tvm=True)]
        files = {trial.probes["coverage"]["file"]: listing.encode()} if trial.probes else {}
        return Observation(
            ending="exit",
            status=len(raised),
            raised=raised,
            used_tvm=loaded,
            stdout=printed,
            files=files,
            seconds=1,
        )

    warm = cold


@pytest.fixture
def toy(history, settings, tmp_path):  # noqa: F811
    return Toy(history, settings, tmp_path / "builds")
