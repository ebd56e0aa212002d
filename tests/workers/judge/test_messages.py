import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.judge.messages import alike, normalize

SPLIT = (
    'ir.Op(span=None, ty=ir.Type(span=None), name="relax.split", description="", '
    'arguments=(ir.ArgumentInfo(name="x", type_info="Tensor"),), num_inputs=1, support_level=10)'
)


@pytest.mark.parametrize(
    ("quoted", "seen"),
    [
        ("Cannot decide min_value for typeT.bool", "Cannot decide min_value for typebool"),
        (f"In {SPLIT}, axis 1 is out of range", "In Op(relax.split), axis 3 is out of range"),
        ("Unresolved call Op(tir.popcount)", "Unresolved call Op(tirx.popcount)"),
        ('ir.Op(span=None, name="relax.split", descri', f"{SPLIT} wants indices in order"),
        ("indices must be sorted", "Check failed: a > b (0 vs. 0) : indices must be sorted"),
        ("Check failed: (n > 0) is false: empty", "Check failed: n > 0 (0 vs. 0) : empty"),
        ("lv38 is used at 0x7f00aa", "[11:05:59] /home/a/src/x.cc:66: lv2 is used at 0x55"),
        ("'Var' object has no attribute 'data'", "'Var' object has no attribute 'data'"),
    ],
)
def test_one_error_in_two_wordings(quoted, seen):
    assert alike(normalize(quoted), normalize(seen))


@pytest.mark.parametrize(
    ("quoted", "seen"),
    [
        ("Unresolved call Op(tir.popcount)", "Unresolved call Op(tir.clz)"),
        ("indices must be sorted", "indices must be positive"),
        ("Check failed: (a) is false: Divide by zero", "Check failed: (b) is false: no target"),
        ("'Var' object has no attribute 'data'", "'Var' object has no attribute 'shape'"),
        ("the shape of the input must be known when it is flattened", "shape"),
        (
            "The following operators are not supported for frontend ONNX: Scan",
            "The following operators are not supported for frontend ONNX: LSTM",
        ),
    ],
)
def test_two_errors(quoted, seen):
    assert not alike(normalize(quoted), normalize(seen))


@given(st.integers(0, 2**48), st.integers(0, 10**6), st.from_regex(r"[a-z]{1,9}", fullmatch=True))
def test_addresses_counters_and_paths_do_not_matter(address, number, user):
    message = f"lv{number} at {address:#x} has rank {number}, see /home/{user}/tvm/a.py"
    assert normalize(message) == "lv at N has rank N, see PATH"


@given(st.text())
def test_any_message_is_like_itself_and_fits_one_line(text):
    message = normalize(text)
    assert "\n" not in message
    assert len(message) <= 1000
    assert not message or alike(message, message)


@pytest.mark.parametrize(
    "form",
    [
        "The following operators are not supported for frontend ONNX: {}, {}",
        "Unsupported function types ['{}.default', '{}.default']",
    ],
)
def test_the_order_in_which_an_importer_lists_operators_does_not_matter(form):
    assert normalize(form.format("Celu", "GRU")) == normalize(form.format("GRU", "Celu"))
