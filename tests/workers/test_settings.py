from pathlib import Path

import pytest

from tests.command import tvm_repro
from workers.errors import BadInput
from workers.settings import WorkerSettings


def test_any_setting_can_come_from_a_file(tmp_path, monkeypatch):
    for name, text in {"S3_SECRET": "made-up\n", "VERSIONS": "0.25, 0.26", "S3_KEY": ""}.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setenv(f"TVM_REPRO_{name}_FILE", str(tmp_path / name))
    settings = WorkerSettings()
    assert settings.s3_secret.get_secret_value() == "made-up"
    assert settings.versions == ("0.25", "0.26")
    assert settings.s3_key is None
    assert "made-up" not in repr(settings)


def test_an_unreadable_file_is_named_by_its_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("TVM_REPRO_BROKER_URL_FILE", str(tmp_path / "absent"))
    with pytest.raises(BadInput, match=r"TVM_REPRO_BROKER_URL_FILE.*No such file"):
        WorkerSettings()


def test_every_setting_is_in_the_manual():
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "deploy.md").read_text() + (docs / "limits.md").read_text()
    assert [name for name in WorkerSettings.model_fields if f"`{name.upper()}`" not in manual] == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("run_seconds", value) for value in ("inf", "nan", "1e300")),
        *(("home", "file"), ("cache", "file"), ("cache", "file/below")),
    ],
)
def test_a_setting_that_cannot_work_is_named(tmp_path, name, value):
    (tmp_path / "file").touch()
    done = tvm_repro("versions", folder=tmp_path, **{name: value})
    assert done.returncode == 2
    assert done.stderr.startswith(f"tvm-repro: TVM_REPRO_{name.upper()}: ")


@pytest.mark.parametrize(
    "secret", ["github_token", "github_app_key_file", "webhook_secret", "database_url"]
)
def test_a_worker_that_can_see_a_secret_does_not_start(tmp_path, secret):
    done = tvm_repro("worker", folder=tmp_path, **{secret: "made-up"})
    assert done.returncode == 2
    assert f"must not see TVM_REPRO_{secret.upper()}." in done.stderr
    assert "made-up" not in done.stderr
