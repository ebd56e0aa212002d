import json

import pytest

from bot.downloads import Downloader
from bot.intake import read_file
from workers.blobs import BlobStore
from workers.culprit import find_culprit
from workers.matrix import run_matrix
from workers.trials.lab import Lab


@pytest.mark.parametrize(
    ("name", "version", "guilty", "has_after"),
    [
        ("ir-only-parallel-matmul-vector-input", "0.26.0", "CombineParallelMatmul", False),
        ("fold-constant-integer-zero-sigfpe", "0.26.0", "FoldConstant", False),
        ("old-api-inplace-overwrites-view", "0.21.0", "DataflowUseInplaceCalls", True),
        ("profile-pass-differs-between-runs", "0.26.0", "InstrumentProfileIntrinsics", True),
        ("relay-divtomul-differs-between-runs", "0.19.0", "DivToMul", True),
        ("schedule-cache-write-loses-old-values", "0.26.0", "cache_write", True),
        ("gridsample-5d-permute-error", "0.25.0", "the ONNX importer", False),
        ("webgpu-popcount-unresolved", "0.26.0", "the code generator", False),
    ],
)
def test_culprit(settings, cases, name, version, guilty, has_after):
    links = json.loads((cases / name / "expected.json").read_text())["links"]
    links = {url: cases / name / path for url, path in links.items()}
    downloader = Downloader(BlobStore(settings), links=links, fetch=False)
    case = read_file(cases / name / "issue.md", downloader).but(versions=(version,))
    with Lab(case, settings) as lab:
        culprit = find_culprit(lab, run_matrix(lab))
    assert (culprit.pass_name or culprit.stage) == guilty
    assert bool(culprit.before) == bool(culprit.pass_name)
    assert bool(culprit.after) == has_after
    assert not has_after or culprit.after != culprit.before
