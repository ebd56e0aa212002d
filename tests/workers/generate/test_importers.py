from workers.generate.importers import FOLDERS, LOWERING, Importer, affected, changed_statements

FILE = FOLDERS["onnx"] + "importer.py"
SOURCE = '''
def helper(x):
    """Doubles."""
    if (
        x > 0
    ):
        return 2 * x
    return 0

class Base:
    def convert(self):
        return helper(1)

class Low(Base):
    rule = 1

class High(Base):
    rule = 2

class Alone:
    def convert(self):
        return relax.op.pad(3)

def _get_convert_map():
    return {"Low": Low, "High": High, "Alone": Alone}

class GraphImporter:
    def walk(self):
        return ["Low"]
'''
RULES = """
def amount():
    return 4

@register_legalize("relax.nn.pad")
def _lower(call):
    return amount()
"""


def read(source=SOURCE, rules=RULES):
    return Importer.read("onnx", {FILE: source, f"{LOWERING}nn.py": rules})


def after(old, new):
    return affected(read(), read(SOURCE.replace(old, new), RULES.replace(old, new)), len)


def test_an_edit_affects_the_operators_that_use_it():
    assert after("rule = 2", "rule = 3") == ["High"]
    assert after("2 * x", "x + x") == ["Low", "High"]
    assert after("return 4", "return 5") == ["Alone"]
    assert after('"Alone": Alone', '"Alone": Low') == ["Alone"]
    assert after("return 0", "return 0  # none") == []


def test_an_edit_that_every_model_meets_starts_with_the_operators_that_it_names():
    assert after('["Low"]', '["Low", "Alone"]') == ["Alone", "Low", "High"]


def test_siblings_share_a_base_class():
    assert (read().siblings("Low"), read().siblings("Alone")) == (["High"], [])


def test_source_that_does_not_parse_affects_nothing_that_is_left():
    assert read("def (").operators == {}


def test_changed_statements_are_those_that_can_run():
    edited = SOURCE.replace("x > 0", "x > 1").replace("Doubles", "Twice").replace("= 2", "= 3")
    assert changed_statements(SOURCE, edited) == [range(4, 7)]
