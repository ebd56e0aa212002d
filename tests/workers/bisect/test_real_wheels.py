"""The whole search on real TVM, with a history made here from the installed wheels' own files."""

import shutil
import zipfile

import pytest

from workers.bisect import bisect
from workers.changes.try_change import try_change
from workers.model.case import Case, Kind, Program, Symptom
from workers.model.findings import Findings, Run, Verdict
from workers.model.judgement import Expectation, Outcome
from workers.trials.lab import Lab

IMPORTER = "tvm/relax/frontend/onnx/onnx_frontend.py"
FILE = f"python/{IMPORTER}"
PROGRAM = Program(
    source='''
import onnx.parser
from tvm.relax.frontend.onnx import from_onnx

from_onnx(onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 13]>
    ranks (float[4] x, int64[2] offset) => (int64[2] y) <int64[1] k = {2}> {
        positive = Relu(x)
        values, indices = TopK(positive, k)
        y = Add(indices, offset)
    }
"""))
'''
)
FINDINGS = Findings(
    verdict=Verdict.FIXED,
    runs=(
        Run(version="0.25.0", target="llvm", outcome=Outcome.REPRODUCED, failures=1),
        Run(version="0.26.0", target="llvm", outcome=Outcome.PASSED),
    ),
    boundary=("0.25.0", "0.26.0"),
    program=PROGRAM,
    expectation=Expectation(
        symptom=Symptom(kind=Kind.EXCEPTION, messages=("must have the same datatype",))
    ),
)


def lab_for(settings, history, **more):
    case = Case(title="Relu breaks the import", programs=(PROGRAM,), versions=FINDINGS.boundary)
    return Lab(case, settings.model_copy(update={"tvm_git": str(history.folder), **more}))


def converter(source, name):
    start = source.index(f"\nclass {name}(")
    return source[start : source.index("\nclass ", start + 1)]


@pytest.fixture
def importer(settings, history):
    """0.26.0's importer without the fix, and the edit that fixes it."""
    with lab_for(settings, history) as lab:
        old, new = (
            (lab.environments.ensure(version).site_packages / IMPORTER).read_text()
            for version in FINDINGS.boundary
        )
    fix = (converter(old, "TopK"), converter(new, "TopK"))
    return new.replace(*reversed(fix)), fix


def test_confirms_a_python_fix_among_decoys_and_tries_it(settings, history, importer):
    broken, fix = importer
    history.commit("Start", {FILE: broken})
    history.git("tag", "v0.25.0")
    history.pull_request(70, {FILE: fix})
    history.commit("Fix the datatype of binary operators", {"src/binary.cc": "int fixed;\n"})
    commit = history.commit("Adjust a converter", {FILE: fix})
    relu = converter(broken, "Relu")
    history.commit("Fix the import of Relu", {FILE: (relu, relu + "    checked = True\n")})
    history.git("tag", "v0.26.0")
    with lab_for(settings, history) as lab:
        assert bisect(lab, FINDINGS).commit.sha == commit
        assert try_change(lab, FINDINGS, "#70").outcome == Outcome.PASSED


def repack(site_packages, wheel, importer):
    info = "apache_tvm-0.26.0.dist-info"
    with zipfile.ZipFile(wheel, "w") as archive:
        for file in [*(site_packages / "tvm").rglob("*"), *(site_packages / info).iterdir()]:
            name = str(file.relative_to(site_packages))
            left_out = name.startswith("tvm/3rdparty") or file.suffix == ".pyc"
            if file.is_file() and not left_out and file.name != "RECORD" and name != IMPORTER:
                archive.write(file, name)
        archive.writestr(IMPORTER, importer)
        archive.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in archive.namelist()))


def test_repacked_wheels_confirm_a_native_commit(settings, history, importer, tmp_path):
    broken, fix = importer
    history.commit("Start", {"src/sort.cc": "int narrow;\n"})
    history.git("tag", "v0.25.0")
    # With this both wheels are nearer to 0.26.0, so each is installed only beside its packages.
    history.commit("Tidy up", {"src/other.cc": "int other;\n"})
    before = history.commit("Fix the datatype of binary operators", {"src/binary.cc": "int b;\n"})
    commit = history.commit("Widen", {"src/sort.cc": "long wide;\n"})
    history.git("tag", "v0.26.0")
    folder = tmp_path / "wheels"
    wheels = {
        folder / sha / "apache_tvm-0.26.0-py3-none-any.whl": source
        for sha, source in ((before, broken), (commit, broken.replace(*fix)))
    }
    with lab_for(settings, history, commit_wheels=str(folder), bisect_seconds=3600) as lab:
        for wheel, source in wheels.items():
            wheel.parent.mkdir(parents=True)
            repack(lab.environments.ensure("0.26.0").site_packages, wheel, source)
        result = bisect(lab, FINDINGS)
        for wheel in wheels:  # or the shared cache would grow with every run of this test
            shutil.rmtree(lab.environments.ensure("0.26.0", wheel).python.parents[1])
    shutil.rmtree(folder)
    assert result.commit.sha == commit
    assert [step.label for step in result.steps[-2:]] == [
        f"wheel of {before[:7]}",
        f"wheel of {commit[:7]}",
    ]
