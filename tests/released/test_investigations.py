"""What earlier releases really investigated is still shown whole, and still runs.

`write_data.py` made each folder of `data/`, with the release that the folder is named after.
"""

import html
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from bot.github.values import Repository
from bot.service.backup import restore
from bot.service.issues.outbox import comment_for
from bot.service.web.listener import create_app
from bot.settings import Settings
from bot.store import Store
from tests.harness.fixtures import serving  # noqa: F401
from tests.harness.stack import wait_for
from tests.released.write_data import ISSUES, ONNX
from workers.model.findings import Verdict
from workers.model.judgement import Rule
from workers.model.trial import Build
from workers.trials.lab import Lab
from workers.trials.runner import Runner

DATA = Path(__file__).with_name("data")
TEMPLATES = {
    "95a04de": [None, "onnx_model", None, "onnx_model"],
    "d70ea65": [None, "onnx_model", "operator_search", "onnx_model", "tflite_model"],
}


def open_store(release, kind, home, edit=lambda sql: sql):
    home.mkdir(exist_ok=True)
    settings = Settings(home=home)
    if kind == "database":
        with closing(sqlite3.connect(home / "tvm-repro.sqlite")) as connection:
            connection.executescript(edit((DATA / release / "database.sql").read_text()))
    store = Store(settings)
    if kind == "backup":
        restore(store, settings, DATA / release / "backup.zip")
    store.note_repository(Repository(id=1001, name="example/tvm", private=False))
    return store, settings


def as_written(release):
    """The title and the Findings of each issue, as plain JSON that no migration has touched."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript((DATA / release / "database.sql").read_text())
        rows = connection.execute("SELECT id, title, findings FROM investigations").fetchall()
    return [(key, title, json.loads(findings)) for key, title, findings in rows]


def text_of(pages, path):
    answer = pages.get(path)
    assert (path, answer.status_code) == (path, 200)
    return html.unescape(re.sub("<[^>]*>", "", answer.text))


@pytest.mark.parametrize("kind", ["database", "backup"])
@pytest.mark.parametrize("release", TEMPLATES)
def test_every_page_is_whole(release, kind, tmp_path):
    store, settings = open_store(release, kind, tmp_path)
    with closing(store):
        pages = TestClient(create_app(store, settings))
        for (key, title, findings), name in zip(
            as_written(release), TEMPLATES[release], strict=True
        ):
            page, row = text_of(pages, f"/investigations/{key}"), store.get(key)
            small = findings["minimized"] or {}
            wanted = [title, row.findings.program.source, *(r["log"] for r in findings["runs"])]
            wanted += [small.get("script") or "", small.get("regression_test") or ""]
            assert [text for text in wanted if text.strip() not in page] == []
            assert title in text_of(pages, "/")
            assert row.findings.program.template == row.case.programs[0].template == name
        assert store.get(4).case.programs[0].source.startswith("import onnx\n\ntext = ")
        for path in ("/areas", "/queue", "/retractions", "/reviews", "/releases"):
            text_of(pages, path)
        if release == "d70ea65":
            assert "test_answer" in text_of(pages, "/reviews/1")
            assert "example/tvm#2" in text_of(pages, "/releases/0.26.0")


def test_a_stored_sentence_needs_no_entry_in_a_catalog(tmp_path):
    """So an entry may be reworded, moved or deleted, and old pages still read as they did."""

    def shown(folder, edit):
        store, settings = open_store("d70ea65", "database", tmp_path / folder, edit)
        with closing(store):
            pages, rows = TestClient(create_app(store, settings)), map(store.get, range(1, 6))
            paths = [f"/investigations/{key}" for key in range(1, 6)]
            texts = [text_of(pages, path) for path in (*paths, "/reviews/1", "/releases/0.26.0")]
            return texts + [comment_for(row, store, settings) for row in rows]

    as_stored = shown("as stored", lambda sql: sql)
    assert shown("gone", lambda sql: sql.replace('"code":"', '"code":"Gone')) == as_stored
    for (_, _, findings), page in zip(as_written("d70ea65"), as_stored, strict=False):
        for sentence in (*findings["reasons"], *findings["notes"]):
            text = sentence["text"] if isinstance(sentence, dict) else sentence
            assert text.replace("`", "") in page


@pytest.mark.parametrize(
    ("release", "stored", "instead", "rule"),
    [
        ("d70ea65", "Seen.RUNS_TO_ITS_END", "Seen.REFUSES", Rule.REFUSED),
        ("d70ea65", "Seen.RUNS_TO_ITS_END", "Seen.ROUNDING", Rule.ROUNDING),
        ("95a04de", "runs to its end", "only rounding: 1e-7", Rule.ROUNDING),
        ("95a04de", "runs to its end", "the result is right", None),
    ],
)
def test_a_stored_run_gets_the_rule_that_its_summary_told(release, stored, instead, rule, tmp_path):
    store, _ = open_store(release, "database", tmp_path, lambda sql: sql.replace(stored, instead))
    with closing(store):
        findings = store.get(1).findings
    for runs in (findings.runs, findings.bisection.steps):
        assert {run.rule for run in runs if run.outcome == "passed"} == {rule}
        assert all(run.summary.is_quotation for run in runs if run.outcome == "reproduced")


@pytest.mark.parametrize(
    ("release", "issue"),
    [("95a04de", 3), ("d70ea65", 5)],
    ids=["a template that no longer exists", "a template whose imports have moved"],
)
def test_a_stored_program_runs_as_it_did(release, issue, tmp_path):
    store, settings = open_store(release, "backup", tmp_path)
    with closing(store):
        row = store.get(issue)
    findings, before = row.findings, row.findings.runs[-1]
    with Lab(row.case, settings) as lab:
        build = Build(version=before.version)
        now = Runner(lab).attempt(build, findings.program, findings.expectation)
    assert (now.observation.frontend, now.judgement.outcome) == ("relax", before.outcome)


@pytest.mark.parametrize("release", TEMPLATES)
def test_repro_runs_again_on_a_stored_issue_that_uses_a_template(release, serving):  # noqa: F811
    with serving(queues="verdict", versions="0.25.0") as stack:
        with closing(Store(stack.settings)) as store:
            restore(store, stack.settings, DATA / release / "backup.zip")
        stack.github.hooks.url, url = None, stack.github.hooks.url
        for issue in ISSUES[:2]:
            number = stack.github.open_issue(*issue)
        stack.github.hooks.url = url
        stack.start()
        stack.github.comment(number, "/repro")
        wait_for(lambda: stack.investigation(number).findings.verdict == Verdict.PRESENT, 120)
        row = stack.investigation(number)
    assert row.findings.program.template == "onnx_model"
    assert [file.link for file in row.case.files] == [ONNX]
