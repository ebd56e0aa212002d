"""A database and a backup that the first release wrote still open, and show all they hold."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from bot.github.values import Repository
from bot.service.backup import restore
from bot.service.issues.outbox import comment_for
from bot.service.payloads import Intake, StageWork
from bot.service.web.listener import create_app
from bot.settings import Settings
from bot.store import Job, Store

DATA = Path(__file__).with_name("data")
SHOWN = {
    "/": ["TopK breaks Add", "A build broke", "It fails", "Called wrong"],
    "/?verdict=regression&version=0.26.0&target=llvm": ["A build broke"],
    "/?pass=FuseOps": ["TopK breaks Add"],
    "/?q=TopK+Add+dtypes": ["TopK breaks Add"],
    "/retractions": ["Called wrong", "That is rounding."],
    "/queue": ["example/tvm#2", "example/tvm#3"],
    "/investigations/1": [
        *("TypeError: dtypes differ", "the log of the failing run", "onnx 1.20.0", "+new_name()"),
        *("no module named scipy", "The report is on a newer build than any tested."),
        *("Added the missing import", "as reported"),
        *("FuseOps", "It passes without that pass.", "module before", "module after"),
        *("Cast the indices", "0123456 reverted on 0.26.0", "Two cold runs confirm it."),
        *("the small case", "def test_topk()", "test_frontend_onnx.py", "78 nodes", "TopK, Add"),
        *("It stopped at its time limit.", "The case passes with #7 applied."),
    ],
    "/investigations/1/files/repro.py": ["the small case"],
    "/investigations/2": [
        *("the code generator", "The error arises there.", "Rewrite the simplifier"),
        *("It holds the text of the error.", "No commit is confirmed."),
    ],
    "/investigations/3": ["The report has no script.", "two equal bindings"],
    "/investigations/4": ["That is rounding."],
}


@pytest.fixture(params=["database", "backup"])
def opened(request, tmp_path):
    settings = Settings(home=tmp_path)
    if request.param == "database":
        with closing(sqlite3.connect(tmp_path / "tvm-repro.sqlite")) as connection:
            connection.executescript((DATA / "database.sql").read_text())
    with closing(Store(settings)) as store:
        if request.param == "backup":
            restore(store, settings, DATA / "backup.zip")
        store.note_repository(Repository(id=1, name="example/tvm", private=False))
        yield store, settings


def test_everything_is_on_its_page(opened):
    pages = TestClient(create_app(*opened))
    for path, texts in SHOWN.items():
        answer = pages.get(path)
        assert (path, answer.status_code) == (path, 200)
        assert [text for text in texts if text not in answer.text] == []


@pytest.mark.parametrize("opened", ["backup"], indirect=True)
def test_a_backup_brings_its_files(opened):
    answer = TestClient(create_app(*opened)).get("/investigations/1/files/model.onnx")
    assert answer.content == b"the bytes of a model"


def test_the_comment_is_written_and_waiting_jobs_are_understood(opened):
    store, settings = opened
    assert "Two cold runs confirm it." in comment_for(store.get(1), store, settings)
    with store.read() as session:
        stage, intake = (session.get(Job, job.id).payload for job in store.queue()[::-1])
    assert StageWork.model_validate_json(stage).order.findings == store.get(2).findings
    assert Intake.model_validate_json(intake).command.good == "0.25.0"
