"""`run`, `bisect` and `minimize` as processes, on real TVM."""

import json
import subprocess
import sys

import pytest

from tests.command import tvm_repro, tvm_repro_here
from tests.fakes.github import FakeGitHub


@pytest.fixture
def topk(cases):
    """The report, its links and the two releases around its fix."""
    folder = cases / "topk-indices-int32-break-add"
    links = json.loads((folder / "expected.json").read_text())["links"]
    options = [f"--link={url}={folder / path}" for url, path in links.items()]
    return [folder / "issue.md", *options, "--no-fetch", "--versions", "0.25, 0.26.0"]


def test_run_gives_json_files_and_progress(topk, tmp_path):
    done = tvm_repro("run", *topk, "--json", "--out", "out", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    result, out = json.loads(done.stdout), tmp_path / "out"
    assert (result["verdict"], result["boundary"]) == ("fixed", ["0.25.0", "0.26.0"])
    assert [(r["version"], r["target"], r["outcome"], r["ported"]) for r in result["runs"]] == [
        ("0.25.0", "llvm", "reproduced", False),
        ("0.26.0", "llvm", "passed", False),
    ]
    assert (result["commit"], result["suspects"], result["guilty_pass"]) == (None, [], None)
    assert (out / result["minimized"]["script"]).read_text().strip() in result["comment"]
    assert (out / result["minimized"]["model"]).stat().st_size
    assert "def test_" in (out / result["regression_test"]).read_text()
    assert (out / "comment.md").read_text() == result["comment"]
    assert "same datatype" in (out / "logs/0.25.0-llvm.log").read_text()
    assert "Reproduced on 0.25.0" in done.stderr


def test_a_report_in_any_script_is_minimized_in_an_ascii_locale(tmp_path, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "case.py").write_text('import tvm\ntvm.target.Target("größe肮")', "utf-8")
    done = tvm_repro("minimize", "case.py", "--versions", "0.26.0", folder=tmp_path)
    assert (done.returncode, "on 0.26.0" in done.stdout) == (0, True), done.stderr
    assert "größe肮" in (tmp_path / "minimized/repro.py").read_text("utf-8")


def test_bisect_without_a_clone_ends_at_the_releases(cases, tmp_path):
    report = cases / "batchnorm-fp16-data-fp32-stats/issue.md"
    options = ["--no-fetch", "--versions", "0.25.0,0.26.0", "--good", "0.26", "--bad", "0.25"]
    done = tvm_repro("bisect", report, *options, folder=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "It was fixed between 0.25.0 and 0.26.0." in done.stdout
    assert "the ONNX importer" in done.stdout


def test_minimize_a_script_that_does_not_fail(tmp_path):
    (tmp_path / "fine.py").write_text("import tvm\nprint(tvm.IRModule())\n")
    done = tvm_repro("minimize", "fine.py", "--versions", "0.26.0", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Nothing to minimize" in done.stderr
    assert not (tmp_path / "minimized/repro.py").exists()


@pytest.mark.parametrize(
    "source", ["example/tvm#1", "https://github.com/example/tvm/issues/1#issuecomment-2"]
)
def test_run_reads_an_issue_and_posts_nothing(source, tmp_path):
    with FakeGitHub() as github:
        github.open_issue("[Bug] It crashes", "It crashes on my model. [/bold]")
        done = tvm_repro_here(
            "run", source, "--no-fetch", folder=tmp_path, github_api_url=github.url
        )
    assert done.returncode == 0, done.stderr
    assert "More information is needed" in done.stdout
    assert {sent.method for sent in github.requests} == {"GET"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run absent.md", "absent.md is not a file"),
        ("run https://example.com/a", "is not a GitHub issue"),
        ("run repro.py --versions 0.99", "0.26.0"),
        ("run repro.py --link nonsense", "--link takes URL=PATH"),
        ("run repro.py --link https://example.com/a?b=c=absent.zip", " absent.zip is not a file"),
        ("run repro.py --out .", "would overwrite the input"),
        ("run repro.py --out repro.py", "--out cannot be repro.py"),
        ("bisect repro.py --try soon", "--try takes a pull request or main"),
        ("bisect repro.py --try main --good 0.25.0", "cannot be combined"),
    ],
)
def test_bad_input_is_named_and_exits_2(arguments, words, tmp_path):
    (tmp_path / "repro.py").write_text("import tvm\n")
    done = tvm_repro_here(*arguments.split(), "--no-fetch", folder=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_a_bad_setting_is_named(tmp_path):
    done = tvm_repro("run", "a.md", folder=tmp_path, run_seconds="soon")
    assert done.returncode == 2
    assert "TVM_REPRO_RUN_SECONDS" in done.stderr


def test_a_fault_is_no_verdict(tmp_path):
    with FakeGitHub() as github:
        github.fail("GET", "/repos/", 503, times=9)
        done = tvm_repro(
            "run", "example/tvm#1", "--json", folder=tmp_path, github_api_url=github.url
        )
    assert (done.returncode, done.stdout) == (1, "")
    assert "says nothing about TVM" in done.stderr


def test_run_starts_without_the_services_libraries():
    script = "import sys, bot.cli.session, bot.cli.terminal; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"fastapi", "sqlalchemy", "celery", "github"} & {*loaded}
