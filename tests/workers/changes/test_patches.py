import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.changes.patches import read_patch
from workers.errors import BadInput
from workers.history.edits import DoesNotApply

PATH = "python/tvm/ops.py"
LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "+d\n", "@@ e\n"]), min_size=1)


def diff(old, new, names=(f"a/{PATH}", f"b/{PATH}")):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names))


def edit(text):
    return read_patch("fix.patch", text, None).edits[PATH]


@given(LINES, LINES)
def test_a_diff_gives_the_new_text_and_can_be_undone(old, new):
    old, new = "".join(["top\n", *old]), "".join(["top\n", *new, "end\n"])
    assert edit(diff(old, new)).made_to(PATH, old) == new
    assert edit(diff(old, new)).undone().made_to(PATH, new) == old


@pytest.mark.parametrize(
    "name",
    [
        PATH,
        f"b/{PATH}",
        f"tvm/{PATH}",
        f"/home/me/tvm/{PATH}",
        "tvm/ops.py",
        "b/tvm/ops.py",
        "/opt/src/venv/lib/python3.11/site-packages/tvm/ops.py",
        r"C:\venv\Lib\site-packages\tvm\ops.py",
    ],
)
def test_the_usual_ways_to_write_a_path(name):
    assert edit(diff("a\n", "b\n", (f"{name}.orig", name))).made_to(PATH, "a\n") == "b\n"


@pytest.mark.parametrize("name", ["b/python/tvm/../../x.py", "/tmp/x.py", "../python/tvm/x.py"])
def test_a_path_cannot_leave_the_repository(name):
    with pytest.raises(BadInput, match="not a path inside"):
        read_patch("fix.patch", diff("a\n", "b\n", (name, name)), None)


def test_a_hunk_that_has_moved_must_fit_in_one_place():
    change = edit(diff("a\nb\n", "a\nc\n"))
    assert change.made_to(PATH, "x\na\nb\n") == "x\na\nc\n"
    with pytest.raises(DoesNotApply):
        change.made_to(PATH, "x\na\nb\na\nb\n")


def test_a_series_is_applied_in_order():
    series = diff("a\n", "b\n") + "-- \n2.39\n\nFrom the next\n---\n" + diff("b\n", "c\n")
    assert edit(series).made_to(PATH, "a\n") == "c\n"


def test_what_markdown_and_windows_do_to_a_diff_is_forgiven():
    pasted = diff("a\n\nb\n\n", "a\n\nc\n\n").replace("\n \n", "\n\n").rstrip()
    assert edit(pasted.replace("\n", "\r\n")).made_to(PATH, "a\n\nb\n\n") == "a\n\nc\n\n"


@pytest.mark.parametrize(
    "text", ["", "just words\n", diff("a\n", "b\n") + "+more\n", diff("a\n", "b\nc\n")[:-3]]
)
def test_a_damaged_diff_is_refused(text):
    with pytest.raises(BadInput, match=r"damaged|no unified diff"):
        read_patch("fix.patch", text, None)


@pytest.mark.parametrize("name", ["b/src/a.cc", "/home/me/tvm/src/a.cc", "a.cc"])
def test_native_code_is_left_out_by_name(name):
    change = read_patch("fix.patch", diff("a\n", "b\n", (name, name)), None)
    assert (change.edits, change.left_out) == ({}, ("a.cc" if name == "a.cc" else "src/a.cc",))


def test_lines_dropped_from_the_top_of_a_file_do_not_delete_it():
    patch = f"--- a/{PATH}\n+++ b/{PATH}\n@@ -1 +0,0 @@\n-a\n"
    with pytest.raises(DoesNotApply):
        edit(patch).made_to(PATH, "a\nb\n")
