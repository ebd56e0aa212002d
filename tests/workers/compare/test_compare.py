import json

import pytest

from tests.command import tvm_repro
from workers.compare.suites import compare_order
from workers.model.case import Case
from workers.model.changes import Comparison, Part
from workers.model.order import ComparisonOrder
from workers.trials.cache import ResultCache
from workers.trials.lab import Lab

ONE_FIX = ("--suite", "onnx", "--only", "test_lppool_2d_[dp][ea]*", "--json")


def compare(*arguments, folder):
    done = tvm_repro("compare", *arguments, folder=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_a_fix_is_found_and_is_a_regression_the_other_way_round(settings, tmp_path):
    found, _ = compare("0.25.0", "0.26.0", *ONE_FIX, "--no-bisect", folder=tmp_path)
    assert [each["name"] for each in found["fixed"]] == ["test_lppool_2d_pads"]
    assert (found["regressed"], found["ran"]) == ([], 2)
    headline = found["comment"].partition("\n")[0]
    assert headline.startswith("**Partial comparison from 0.25.0 to 0.26.0: 0 regressed and 1")
    assert "which matches 2 of ONNX's 1,538 tests. The stored reproductions were" in headline

    back, progress = compare("0.26.0", "0.25.0", *ONE_FIX, "--out", "out", folder=tmp_path)
    assert "ONNX's tests with" not in progress, "each build's results are kept"
    [regressed] = back["regressed"]
    assert (regressed["name"], regressed["commit"]) == ("test_lppool_2d_pads", None)
    assert "LpPool" in regressed["script"]
    assert "test_lppool_2d_pads" in (tmp_path / "out/result.html").read_text()

    cause = Comparison(old="0.26.0", new="0.25.0", regressed=[regressed | {"script": None}])
    order = ComparisonOrder(part=Part(old="0.26.0", new="0.25.0", cause=cause))
    with Lab(Case(), settings, pytest.fail) as lab:  # A worker finds it kept, and runs nothing.
        assert compare_order(order, lab).found.regressed[0].script == regressed["script"]


def test_what_cannot_be_compared_is_refused(tmp_path):
    done = tvm_repro("compare", "0.26.0", "0.26", folder=tmp_path)
    assert (done.returncode, "the same build" in done.stderr) == (2, True)


def test_a_result_that_was_cut_off_loses_no_other(settings, tmp_path):
    settings = settings.model_copy(update={"cache": tmp_path})
    ResultCache(settings, "kind", 1).add({"a": 1})
    [file] = (tmp_path / "results").iterdir()
    file.write_bytes(file.read_bytes() + b'\n{"b": ')
    ResultCache(settings, "kind", 1).add({"c": 3})
    assert ResultCache(settings, "kind", 1).values == {"a": 1, "c": 3}
    assert ResultCache(settings, "kind", 2).values == {}
