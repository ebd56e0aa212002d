"""A template is stored by its name, and read with today's text."""

from repro_templates.templates import template_source
from workers.model.case import Program

BUILDER = "save_a_model()\n\n"
PROGRAM = Program(source=BUILDER, template="onnx_model", origin="template")


def test_the_source_is_whole_and_the_json_holds_only_the_name():
    assert PROGRAM.source == BUILDER + template_source("onnx_model")
    stored = PROGRAM.but(argv=("m.onnx",)).model_dump_json()
    assert "repro_templates" not in stored
    assert Program.model_validate_json(stored).source == PROGRAM.source


def test_an_edited_template_is_stored_as_its_text():
    stored = PROGRAM.but(source="print(1)").model_dump_json()
    assert Program.model_validate_json(stored).source == "print(1)"
