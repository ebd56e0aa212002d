"""Which node takes the blame when a piece fails. No TVM runs here."""

import pytest
from pydantic import ValidationError

from workers.check.blame import result_of, statuses
from workers.check.splitting import ModelPiece, PieceIndex
from workers.model.check import Checked
from workers.model.judgement import Judgement, Obstacle, Rule, Signature


def failing(status, kind, type, message=""):
    signature = Signature(kind=kind, type=type, message=message)
    return Checked(status=status, summary=message, signature=signature)


OK = Checked(status="ok", summary="")
ERROR = failing("fails", "exception", "TypeError", "a shape cannot be gathered from")
OTHER_ERROR = failing("fails", "exception", "ValueError", "negative extents are forbidden")
WRONG = failing("wrong", "wrong-result", "values")
LACKING = failing("unsupported", "exception", "OpNotImplemented", "no converter")

# A Gather works out the shape for a Reshape. Piece 2 is that Reshape with a constant shape.
PIECES = [
    ModelPiece(operator="Gather", node="g", nodes=1, is_helper_only=True),
    ModelPiece(operator="Reshape", node="r", nodes=1, helpers=(0,), fixed=2),
    ModelPiece(operator="Reshape", node="r"),
]


@pytest.mark.parametrize(
    ("results", "wanted"),
    [
        ({1: OK}, ["ok", "ok"]),
        ({1: ERROR, 0: OK}, ["ok", "fails"]),
        ({1: ERROR, 0: ERROR, 2: OK}, ["fails", "ok"]),
        ({1: ERROR, 0: ERROR, 2: WRONG}, ["fails", "wrong"]),
        ({1: ERROR, 0: WRONG, 2: OK}, ["wrong", "ok"]),
        ({1: LACKING, 0: LACKING, 2: OK}, ["unsupported", "ok"]),
        ({1: ERROR, 0: OTHER_ERROR}, ["not-checked", "fails"]),
        ({1: LACKING, 0: WRONG}, ["not-checked", "unsupported"]),
    ],
    ids=[
        "a helper is right if its reader is",
        "the node's own fault",
        "the helper's fault",
        "the helper's fault hides none of the node's",
        "a wrong helper makes its reader fail",
        "an unsupported helper",
        "a helper that fails only alone",
        "no value can make an operator unsupported",
    ],
)
def test_no_node_is_blamed_for_another(results, wanted):
    asked = set()

    def run(numbers):
        asked.update(numbers := list(numbers))
        return {number: results[number] for number in numbers}

    assert [result.status for result in statuses(PIECES, run).values()] == wanted
    assert asked == set(results)


@pytest.mark.parametrize(
    ("judgement", "status"),
    [
        (Judgement.passed(Rule.CHECK_HOLDS, ""), "ok"),
        (Judgement.passed(Rule.RUNS_TO_ITS_END, ""), "not-checked"),
        (Judgement.inconclusive(Rule.INVALID_INPUT, "", Obstacle.INVALID), "not-checked"),
        *(
            (Judgement.reproduced(Rule.FAILS, "", r.signature), r.status)
            for r in (ERROR, WRONG, LACKING)
        ),
    ],
)
def test_only_a_result_that_was_compared_is_ok(judgement, status):
    assert result_of(judgement).status == status


@pytest.mark.parametrize("change", [{"helpers": (0,)}, {"helpers": (-1,)}, {"fixed": 1}])
def test_a_sandbox_cannot_refer_to_a_piece_that_is_not_there(change):
    with pytest.raises(ValidationError):
        PieceIndex(format="onnx", replay="relax", pieces=(PIECES[0].but(**change),))
