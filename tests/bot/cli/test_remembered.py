from bot.cli import changes
from bot.cli.session import Session
from workers.model.findings import Findings, Verdict


def test_a_case_that_was_reproduced_is_offered_to_reviews_once(tmp_path, monkeypatch):
    monkeypatch.setenv("TVM_REPRO_HOME", str(tmp_path / "home"))

    def run(name, script, verdict):
        (tmp_path / name).write_text(script)
        session = Session(str(tmp_path / name), [], False, "", "", None)
        session._remember(Findings(verdict=verdict))

    run("bug.py", "import tvm\ntvm.first()\n", Verdict.PRESENT)
    run("bug.py", "import tvm\ntvm.edited()\n", Verdict.PRESENT)
    run("fine.py", "import tvm\n", Verdict.NOT_REPRODUCED)
    [stored] = changes.stored_reproductions()
    assert stored.name == f"{tmp_path.name}/bug.py"
    assert "edited" in stored.case.programs[0].source
