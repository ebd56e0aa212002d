"""On real TVM, with patches made here from the installed wheel's own files."""

import difflib
import json

from bot.comment import changes as comment
from tests.command import tvm_repro
from tests.workers.bisect.test_real_wheels import FINDINGS, PROGRAM, converter
from workers.changes.local import open_change
from workers.changes.native import ReleasesAround, releases_around
from workers.changes.node_tests import NodeTests
from workers.changes.pairs import nearest_releases
from workers.changes.resolve import read_change
from workers.changes.review import review
from workers.changes.stored import StoredCase, bugs_of
from workers.model.builds import NamedBuild, Pair
from workers.model.case import Case
from workers.model.findings import ReportPart
from workers.model.trial import Build
from workers.trials.lab import Lab
from workers.trials.runner import Runner
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

IMPORTER = "tvm/relax/frontend/onnx/onnx_frontend.py"
TESTS = """
import os

import pytest



def test_needs_the_change():
    import tvm.planted


def test_proves_nothing():
    pass


def test_crashes():
    os.abort()


@pytest.mark.parametrize("number", [0, 1])
def test_fails_for_one_parameter(number):
    assert number


def test_needs_a_package():
    pytest.importorskip("no_such_package")
"""


def diff(path, old, new):
    names = (f"a/{path}" if old else "/dev/null", f"b/{path}")
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names))


def test_a_fault_in_one_converter_is_caught_and_nothing_else_is_blamed(settings, tmp_path):
    site = Environments(settings, Catalog(settings)).ensure("0.26.0").site_packages
    source = (site / IMPORTER).read_text()
    sound = converter(source, "Softsign")
    faulty = source.replace(sound, sound.replace("relax.op.abs(", "relax.op.negative("))
    (tmp_path / "fault.patch").write_text(
        diff(f"python/{IMPORTER}", source, faulty)
        + diff("python/tvm/planted.py", "", "PLANTED = True\n")
        + diff("tests/python/test_new.py", "", TESTS)
    )

    options = ("--versions", "0.26.0", "--json", "--exit-code")
    done = tvm_repro("review", "fault.patch", *options, folder=tmp_path)
    assert (done.returncode, done.stdout[:1]) == (1, "{"), done.stderr
    found = json.loads(done.stdout)
    assert (found["base"], found["fixes"], found["still_fails"]) == ("0.26.0", [], [])
    *generated, first, second = found["breaks"]
    assert {first["name"], second["name"]} == {"test_softsign", "test_softsign_example"}
    assert generated and all(each["name"].startswith("Softsign(") for each in generated)
    assert "def test_softsign():" in generated[0]["script"]
    assert {t["name"].partition("::")[2]: (t["before"], t["after"]) for t in found["tests"]} == {
        "test_needs_the_change": ("failed", "passed"),
        "test_proves_nothing": ("passed", "passed"),
        "test_crashes": ("failed", "failed"),
        "test_fails_for_one_parameter": ("failed", "failed"),
        "test_needs_a_package": ("not-run", "not-run"),
    }
    assert f"breaks {len(found['breaks'])} cases" in found["comment"]
    assert found["comment"].count("passes without the change") == 1


NATIVE_TEST = """
import numpy as np
import tvm


def test_version():
    np.testing.assert_allclose([int(tvm.__version__.split(".")[1])] * 50, [26] * 50)
"""


def test_a_native_changes_tests_run_on_the_releases_around_it(history, settings, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-07-01T00:00:00Z")
    history.git("tag", "v0.25.0", history.commit("Start", {"src/a.cc": "a"}))
    merged = history.commit("Fix", {"src/a.cc": "b", "tests/python/test_a.py": NATIVE_TEST})
    history.pull_request(70, {"src/a.cc": "c"})
    settings = settings.model_copy(update={"tvm_git": str(history.folder)})
    versions = ["0.25.0", "0.26.0", "0.27.0.post1"]
    unmerged = releases_around(open_change("#70", settings), settings, versions, "0.26.0")
    assert unmerged == ReleasesAround("0.26.0")

    found = review(open_change(merged, settings), settings, versions=versions)
    assert [(test.before, test.after) for test in found.tests] == [("failed", "passed")]
    text = comment.review(found)
    assert "1 test failing on 0.25.0, which lacks it, and passing on 0.26.0" in text
    assert "The clone lacks the tag of 0.26.0" in text
    assert "| Error before the change |" in text and "Mismatched elements" in text
    assert "array" not in text


def test_a_review_says_what_its_time_limit_left_out(settings, tmp_path):
    patch = diff("python/tvm/planted.py", "", "A = 1\n") + diff("tests/python/test_a.py", "", TESTS)
    parts = [ReportPart(what=what, findings=FINDINGS) for what in ("TopK", "Max")]
    stored = bugs_of("a/tvm#1", Case(programs=(PROGRAM,)), FINDINGS.with_parts(parts))
    assert [each.name for each in stored] == ["a/tvm#1 (TopK)", "a/tvm#1 (Max)"]
    settings = settings.model_copy(update={"review_seconds": 1e-9})
    change = read_change(patch, settings)
    found = review(change, settings, versions=["0.26.0"], stored=stored, operators=False)
    assert found.out_of_time
    assert "left out 5 of the change's own tests, 2 of the stored" in found.unchecked[0]


def test_stored_reproductions_are_run_if_they_reach_the_change(settings, tmp_path):
    environments = Environments(settings, Catalog(settings))
    old, new = (
        (environments.ensure(version).site_packages / IMPORTER).read_text()
        for version in FINDINGS.boundary
    )
    relapse = new.replace(converter(new, "TopK"), converter(old, "TopK"))
    (tmp_path / "a.patch").write_text("Fixes #9.\n" + diff(f"python/{IMPORTER}", new, relapse))
    elsewhere = PROGRAM.but(source="import tvm\ntvm.cpu()\n")
    stored = [
        StoredCase(f"a/tvm#{number}", Case(programs=(program,)), FINDINGS.but(program=program))
        for number, program in ((1, PROGRAM), (2, elsewhere))
    ]
    change = open_change(str(tmp_path / "a.patch"), settings)
    found = review(change, settings, versions=["0.26.0"], stored=stored, operators=False)
    assert ([each.name for each in found.breaks], found.reproductions) == (["a/tvm#1"], 1)
    assert "issue 9, of which no reproduction is stored" in found.unchecked[0]


def test_a_candidate_is_the_base_only_where_it_is_much_nearer(history, settings):
    settings = settings.model_copy(update={"tvm_git": str(history.folder)})
    commits = [history.commit("Work", {"python/tvm/a.py": f"a = {n}"}) for n in range(7)]
    history.git("tag", "v0.26.0", commits[0])
    history.git("tag", "v0.27.0.rc0", commits[5])
    nearest = [nearest_releases(open_change(commits[n], settings), settings)[0] for n in (4, 6)]
    assert nearest == ["0.26.0", "0.27.0rc0"]


def test_node_tests_that_fail_on_both_sides_do_not_count_as_a_check(settings):
    broken = NamedBuild("broken", Build(version="0.26.0", overlay={"tvm/__init__.py": "1 / 0"}))
    with Lab(Case(), settings) as lab:
        assert not NodeTests(Runner(lab)).differences(Pair(broken, broken), ["test_abs"]).telling
