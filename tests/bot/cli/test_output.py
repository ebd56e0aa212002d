import pytest

from bot.cli.output import COMMENT, as_object, save
from bot.cli.terminal import print_result
from tests.samples import SHA, fixed, max_and_sum, minimized, run, several, unconfirmed
from workers.blobs import BlobStore
from workers.errors import BadInput
from workers.model.case import Case
from workers.model.findings import Findings, Verdict


def test_a_full_disk_under_out_is_named_and_leaves_no_half_file(settings, tmp_path):
    (tmp_path / COMMENT).symlink_to("/dev/full")
    with pytest.raises(BadInput, match=r"--out cannot hold .*No space left on device"):
        save(Case(), Findings(verdict=Verdict.NEEDS_INFO), BlobStore(settings), tmp_path)
    assert not (tmp_path / COMMENT).exists()


def test_each_part_has_its_own_entry_and_files(settings, tmp_path):
    result = as_object(Case(), max_and_sum())
    save(Case(), max_and_sum(), BlobStore(settings), tmp_path)
    assert [
        (part["what"], part["verdict"], part["witness"], part["commit"]) for part in result["parts"]
    ] == [("Max", "present", "reference", None), ("Sum", "fixed", None, SHA)]
    for entry, name in zip([result, *result["parts"]], ["max", "max", "sum"], strict=True):
        assert (tmp_path / entry["minimized"]["script"]).read_text() == f"{name}()\n"
        assert (tmp_path / entry["regression_test"]).read_text() == f"test_{name}"
        assert entry["locations"][0]["file"] == f"python/tvm/{name}.py"
    assert result["minimized"]["script"] == "repro.py"


def test_a_report_passes_only_where_all_of_its_parts_do():
    undecided = (run("0.21.0", "passed"), run("0.25.0", "passed"), run("0.26.0", "inconclusive"))
    report = several(Sum=fixed(), Max=Findings(verdict="needs-info", runs=undecided))
    assert [(each["version"], each["outcome"]) for each in as_object(Case(), report)["runs"]] == [
        ("0.21.0", "passed"),
        ("0.25.0", "reproduced"),
        ("0.26.0", "inconclusive"),
        ("0.27.0.post1", "passed"),
    ]


@pytest.mark.parametrize(
    ("findings", "what"), [(fixed(minimized=minimized()), "TopK, Add"), (fixed(), "The title")]
)
def test_a_single_bug_is_one_part(findings, what):
    [part] = as_object(Case(title="The title"), findings)["parts"]
    assert (part["what"], part["verdict"]) == (what, "fixed")


def test_what_is_not_shown_to_be_tvms_fault_has_no_guilty_pass_or_place(capsys):
    result = as_object(Case(), unconfirmed())
    assert (result["verdict"], result["witness"]) == ("present", "own-check")
    print_result(Case(), unconfirmed(), None, steps=False)
    for_people = f"{result['comment']} {capsys.readouterr().out}"
    assert "FuseOps" not in f"{result} {for_people}"
    assert "Variance" not in for_people
    assert "Variance" in result["locations"][0]["function"]


def test_the_terminal_gives_each_part_a_row_and_its_script(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    print_result(Case(), max_and_sum(), None, steps=False)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    row = (
        "Sum Reproduced on 0.25.0. Fixed in 0.26.0 by 0123456789. Sum._impl_v1 in sum.py:7 9 lines"
    )
    assert {row, "max()", "sum()"} <= {*lines}
