import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from bot.intake.assembly import onnx_files


def ask(question, content):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content)
        return question(Path(file.name))


@given(st.binary(min_size=1, max_size=127), st.data())
def test_a_model_cut_inside_its_graph_is_not_whole(graph, draws):
    model = b"\x08\x08\x3a" + bytes([len(graph)]) + graph
    assert ask(onnx_files.is_whole, model)
    assert not ask(onnx_files.is_whole, model[: draws.draw(st.integers(3, len(model) - 1))])


@given(st.binary(), st.text("./\\:ab\0", min_size=1, max_size=12), st.binary())
def test_no_bytes_name_external_data_outside_the_folder(before, name, after):
    content = before + b"\n\x08location\x12" + bytes([len(name)]) + name.encode() + after
    assert ask(onnx_files.is_whole, content) in (True, False)
    for found in ask(onnx_files.external_data, content):
        assert Path("/case", found).resolve().is_relative_to("/case")
