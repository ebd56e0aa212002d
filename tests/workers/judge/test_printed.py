import pytest

from workers.judge import judge
from workers.judge.printed import OUTPUT
from workers.model.case import Symptom
from workers.model.judgement import Expectation
from workers.model.observation import Observation

POOL = (
    'gv: R.Tensor((1, 3), dtype="float32") = R.nn.max_pool2d(lv, padding=[0, -1], out_dtype="void")'
)
KERNEL = "p_ptr[i] = (a_ptr[i] * 0.000000);"


@pytest.mark.parametrize(
    ("pasted", "printed", "outcome"),
    [
        (POOL, POOL.replace('"void"', "None").replace("lv", "lv7"), "reproduced"),
        (POOL, POOL.replace("(1, 3)", "(1, 4)"), "passed"),
        (POOL, POOL.replace(", out_dtype", ", ceil_mode=False, out_dtype"), "inconclusive"),
        (KERNEL, "p[i] = (a[i] * 0x0p+0);", "reproduced"),
        (KERNEL, "p_ptr[i] = (a_ptr[i] * 1.380649e-23);", "passed"),
        ('T.launch_thread("threadIdx.y", 8)', 'T.launch_thread("threadIdx.x", 8)', "passed"),
        ("out: (1, 3) float32", "out: (T.int64(1), T.int64(3)) T.float32", "reproduced"),
        ("out: (1, 3) float32", "out: (1, 4) dtype('float32')", "passed"),
        ("equal: False", "equal: True", "passed"),
        ("status: cannot handle it", "status: cannot emit it", "inconclusive"),
    ],
)
def test_other_words_are_no_fix_but_other_values_are(pasted, printed, outcome):
    known = Expectation(symptom=Symptom(output=pasted, from_report=True), signatures=(OUTPUT,))
    assert (
        judge(Observation(ending="exit", used_tvm=True, stdout=printed), known).outcome == outcome
    )


def test_lines_of_progress_reproduce_nothing():
    claim = Expectation(symptom=Symptom(output="stage 1", from_report=True))
    seen = Observation(ending="exit", used_tvm=True, stdout="stage 1\ndone")
    assert judge(seen, claim).outcome == "inconclusive"
