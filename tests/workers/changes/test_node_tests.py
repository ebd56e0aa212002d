from workers.changes.batches import Ran
from workers.changes.node_tests import NodeTests, _timed
from workers.model.case import Case, Kind
from workers.model.trial import Build
from workers.trials.lab import Lab
from workers.trials.runner import Runner

FRONTEND = "tvm/relax/frontend/onnx/onnx_frontend.py"
HANG = "\n\ndef hang(*_):\n    while True:\n        pass\n\n\nAbs._impl_v13 = hang\n"


def test_a_test_that_hangs_fails_and_the_rest_of_its_batch_still_runs(settings):
    with Lab(Case(), settings.model_copy(update={"run_seconds": 2})) as lab:
        source = (lab.environments.ensure("0.26.0").site_packages / FRONTEND).read_text()
        build = Build(version="0.26.0", overlay={FRONTEND: source + HANG})
        ran = NodeTests(Runner(lab))._batches.run(build, ["test_abs", "test_add"])
    assert (ran["test_abs"].status, ran["test_add"].status) == ("failed", "passed")
    assert ran["test_abs"].signature.kind == Kind.HANG
    assert ran["test_add"].seconds > 0
    assert ran["test_add"].is_lasting and not ran["test_abs"].is_lasting


def test_only_a_test_that_takes_far_longer_counts_as_failed():
    def statuses(*seconds):
        return [
            ran.status
            for ran in _timed(
                *(Ran(outcome="passed", rule="check-holds", summary="", seconds=s) for s in seconds)
            )
        ]

    assert statuses(1, 20) == statuses(20, 1)[::-1] == ["passed", "failed"]
    assert statuses(0.1, 4) == statuses(3, 20) == statuses(0, 20) == ["passed", "passed"]
