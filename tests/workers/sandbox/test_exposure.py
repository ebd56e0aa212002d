"""A folder of the test's stands for `/usr`."""

import pytest

from bot.service.checks import check_service
from bot.settings import Settings
from workers.errors import Fault
from workers.sandbox import interface, open_sandbox, probe_sandbox
from workers.sandbox.interface import Launch
from workers.settings import WorkerSettings


@pytest.fixture
def usr(tmp_path, monkeypatch):
    (folder := tmp_path / "usr").mkdir()
    monkeypatch.setattr(interface, "SYSTEM", (*interface.SYSTEM, str(folder)))
    return folder


@pytest.mark.parametrize("name", ["HOME", "CACHE", "FILES_URL", "GITHUB_APP_KEY_FILE"])
def test_a_secret_under_a_system_folder_is_named_even_behind_a_link(
    usr, tmp_path, monkeypatch, name
):
    (tmp_path / "link").symlink_to(usr)
    monkeypatch.setenv(f"TVM_REPRO_{name}", str(tmp_path / "link/private"))
    with pytest.raises(Fault, match=f"TVM_REPRO_{name} .*link/private.* lies under {usr}"):
        probe_sandbox(WorkerSettings())


def test_no_back_end_mounts_a_folder_that_holds_our_env_file(back_end, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("TVM_REPRO_GITHUB_TOKEN=made-up")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Fault, match=r"\.env .* lies under"):
        open_sandbox(WorkerSettings(**back_end)).start(Launch(["true"], {"/build": tmp_path}))


def test_a_part_that_starts_no_sandbox_refuses_too(usr, tmp_path):
    settings = Settings(home=tmp_path / "home", database_url=f"sqlite:///{usr}/bot.sqlite")
    (check,) = [each for each in check_service(settings, ["listener"]) if each.name == "Secrets"]
    assert ("TVM_REPRO_DATABASE_URL" in check.problem, check.passing) == (True, False)
