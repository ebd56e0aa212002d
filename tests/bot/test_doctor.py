import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from tests.fakes.github import FakeGitHub
from workers.sandbox import gpu


@pytest.fixture
def doctor(tmp_path):
    def doctor(*arguments, path=None, **settings):
        env = {f"TVM_REPRO_{name.upper()}": value for name, value in settings.items()}
        env = {"TVM_REPRO_HOME": str(tmp_path), "COLUMNS": "500", **env}
        result = CliRunner().invoke(
            app, ["doctor", *arguments], env=env | ({"PATH": path} if path else {})
        )
        problems = [line for line in result.output.splitlines() if line.startswith("✗")]
        assert result.exit_code == bool(problems), result.output
        return "\n".join(problems), result.output

    return doctor


def test_a_machine_that_can_run_reports_has_no_problem(doctor):
    problems, output = doctor()
    assert problems == ""
    assert "bubblewrap" in output and "0.26.0" in output
    assert "built and ran a kernel" in output


def test_missing_programs_come_with_their_packages(doctor, tmp_path):
    problems, output = doctor(path=str(tmp_path), tvm_git="somewhere")
    assert "apt install bubblewrap" in problems
    assert "apt install git" in output


def test_every_wrong_setting_is_named_at_once(doctor, tmp_path):
    (tmp_path / "file").touch()
    problems, _ = doctor(memroy_mb="512", home=str(tmp_path / "file/home"), versions="0.99")
    assert "Is TVM_REPRO_MEMORY_MB meant?" in problems
    assert "Change TVM_REPRO_HOME" in problems
    assert "no build of TVM 0.99" in problems


def test_the_services_settings_are_checked_against_github(doctor):
    with FakeGitHub() as github:
        served = {"github_api_url": github.url, "repositories": github.repository}
        assert doctor(**served, github_token=github.token, webhook_secret="made-up")[0] == ""
        problems, output = doctor(**served, github_token="made-up-token")
    assert "TVM_REPRO_WEBHOOK_SECRET" in problems
    assert "did not accept the credential" in problems
    assert "made-up-token" not in output


def test_a_sandbox_that_starts_but_cannot_run_a_report_is_a_problem(doctor):
    assert "TVM_REPRO_MEMORY_MB" in doctor(memory_mb="64")[0]


@pytest.mark.skipif(gpu.device_files(), reason="this machine has a GPU")
def test_a_gpu_that_is_claimed_and_absent_is_a_problem(doctor):
    assert "no kernel ran on a GPU" in doctor(devices="cuda")[0]
