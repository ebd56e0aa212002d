from pathlib import Path

import pytest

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
    manual = (Path(__file__).parents[2] / "docs/deploy.md").read_text()
    assert [name for name in WorkerSettings.model_fields if f"`{name.upper()}`" not in manual] == []
