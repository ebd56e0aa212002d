import pytest

from workers.judge.failures import OUT_OF_MEMORY, Failure
from workers.judge.messages import normalize
from workers.judge.sameness import is_same
from workers.model.judgement import Signature

PLACE = "src/relax/backend/vm/codegen_vm.cc:CodeGenVM::VisitExpr_"
KNOWN = "CodeGenVM cannot emit this Relax operator directly. Offending call: R.multiply(a, b)"


def signature(message, place=PLACE):
    return Signature(kind="exception", message=normalize(message), place=place)


@pytest.mark.parametrize(
    ("message", "place", "same"),
    [
        ("CodeGenVM cannot handle this intrinsic now: Op(relax.multiply)", PLACE, True),
        ("CodeGenVM cannot handle this intrinsic now: Op(relax.add)", PLACE, False),
        ("CodeGenVM cannot handle this intrinsic now", "src/other.cc:Other::Visit", False),
        ("Check failed: found: no such register", PLACE, False),
        (KNOWN, "src/moved.cc:Moved::Visit", True),
    ],
)
def test_a_reworded_error_is_known_by_its_place_and_subject(message, place, same):
    assert is_same(Failure(signature(message, place), ""), signature(KNOWN)) == same


def test_a_hang_and_memory_that_runs_away_are_one_failure():
    memory = Signature(kind="crash", type=OUT_OF_MEMORY)
    assert is_same(Failure(memory, ""), Signature(kind="hang"))
    assert not is_same(Failure(memory.but(type="SIGSEGV"), ""), Signature(kind="hang"))
