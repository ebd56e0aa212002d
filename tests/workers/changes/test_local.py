"""Builds that are on this machine, made here from the installed releases."""

import shutil
import zipfile

import pytest

from tests.workers.bisect.test_real_wheels import FINDINGS, PROGRAM
from workers.changes.local import open_change
from workers.changes.try_change import try_change
from workers.errors import BadInput
from workers.model.case import Case
from workers.model.changes import Effect
from workers.trials.lab import Lab
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments


@pytest.fixture
def fixed(settings):
    return Environments(settings, Catalog(settings)).ensure("0.26.0")


def result(settings, path):
    with Lab(Case(programs=(PROGRAM,)), settings) as lab:
        tried = try_change(lab, FINDINGS, open_change(str(path), settings))
    return tried.result, tried.base


def test_an_interpreter_brings_its_own_tvm(settings, fixed):
    assert result(settings, fixed.python) == (Effect.FIXES, "0.25.0")


def test_a_checkout_runs_with_the_libraries_of_its_build_folder(settings, fixed, tmp_path):
    root, package = tmp_path / "tvm", fixed.site_packages / "tvm"
    ignore = shutil.ignore_patterns("lib", "3rdparty", "include", "src")
    shutil.copytree(package, root / "python/tvm", ignore=ignore)
    shutil.copytree(package / "lib", root / "build/lib")
    assert result(settings, root) == (Effect.FIXES, "0.25.0")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nothing", "is not a pull request"),
        ("bin", "not a checkout of TVM"),
        ("bin/python", "has no TVM installed"),
        ("tvm-0.26.0-py3-none-any.whl", "is damaged"),
        ("notes.txt", "no unified diff"),
    ],
)
def test_what_is_no_change_is_refused_with_the_cause(settings, tmp_path, name, cause):
    (tmp_path / "bin").mkdir()
    for file in ("bin/python", "tvm-0.26.0-py3-none-any.whl", "notes.txt"):
        (tmp_path / file).write_text("words\n")
    with pytest.raises(BadInput, match=cause):
        open_change(str(tmp_path / name), settings)


def test_a_wheel_takes_the_dependencies_of_the_release_before_it(settings, tmp_path):
    wheel = tmp_path / "apache_tvm-0.26.dev40-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tvm/__init__.py", "")
    build = open_change(str(wheel), settings).build
    assert (build.wheel, build.version[:6]) == (wheel, "0.25.0")
