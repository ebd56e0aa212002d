"""Wheels from the artifacts of the repository's own CI."""

import io
import zipfile

import pytest

from bot.action.builds import WheelFinder, with_builds
from bot.github.actions import Workflows
from bot.github.client import GitHub
from bot.settings import Settings
from workers.changes.change import Change
from workers.changes.pairs import pairs
from workers.versions.environments import Environments

HEAD, BASE, MERGE, OTHER = (digit * 40 for digit in "abcd")
NAME = "apache_tvm-0.28.dev5-py3-none-any.whl"
INFO = "apache_tvm-0.28.dev5.dist-info"


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def wheel(commit, needs="numpy>=1", more=()):
    metadata = f"Name: apache-tvm\nRequires-Dist: {needs}\nRequires-Dist: torch; extra == 'torch'\n"
    version = f"commit_id = 'g{commit[:9]}'"
    return zipped({"tvm/_version.py": version, f"{INFO}/METADATA": metadata, **dict(more)})


@pytest.fixture
def workflows(site):
    token = site.job_token({"actions": "read"})
    github = GitHub(Settings(github_api_url=site.url, github_token=token))
    site.parents = {MERGE: [BASE, HEAD], OTHER: [BASE, BASE]}
    return Workflows(github.api, site.repository)


@pytest.fixture
def find(workflows, tmp_path):
    return WheelFinder(workflows, tmp_path, print).find


@pytest.mark.parametrize(
    ("event", "run_for", "built_from", "merged_into"),
    [("push", HEAD, HEAD, None), ("pull_request", HEAD, MERGE, BASE)],
    ids=["push", "pull request"],
)
def test_a_wheel_of_the_commit_is_found(site, find, event, run_for, built_from, merged_into):
    foreign = zipped({NAME.replace("any", "win_amd64"): wheel(built_from)})
    site.add_run(event, run_for, a_wheel=foreign, wheel=zipped({f"dist/{NAME}": wheel(built_from)}))
    built = find(HEAD)
    assert (built.wheel.name, built.merged_into) == (NAME, merged_into)


def test_a_wheel_may_be_uploaded_with_no_zip_around_it(site, find):
    site.add_run("push", HEAD, **{NAME: wheel(HEAD)})
    assert find(HEAD).wheel.name == NAME


@pytest.mark.parametrize(
    ("event", "run_for", "content"),
    [
        ("push", OTHER, wheel(HEAD)),
        ("push", HEAD, wheel(OTHER)),
        ("push", HEAD, wheel(MERGE)),
        ("push", HEAD, wheel("")),
        ("pull_request", HEAD, wheel(OTHER)),
        ("pull_request", HEAD, wheel("e" * 40)),
        ("workflow_dispatch", HEAD, wheel(HEAD)),
        ("push", HEAD, wheel(HEAD, needs="some-new-package")),
        ("push", HEAD, wheel(HEAD, needs="numpy @ file:///numpy-1-py3-none-any.whl")),
        ("push", HEAD, b"no zip"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "wheel",
)
def test_any_other_wheel_is_left_out(site, find, capsys, event, run_for, content):
    site.add_run(event, run_for, wheel=zipped({NAME: content}))
    assert find(HEAD) is None
    assert "did not download" not in capsys.readouterr().out


def test_nothing_is_kept_that_would_run_while_it_is_installed(site, find):
    hostile = [
        *("start.pth", "sitecustomize.py", "tvm/../start.pth", f"{INFO}/entry_points.txt"),
        "apache_tvm-0.28.dev5.data/scripts/python",
    ]
    content = wheel(HEAD, more=dict.fromkeys([*hostile, "tvm/lib/libtvm.so"], "import os"))
    site.add_run("push", HEAD, wheel=zipped({NAME: content}))
    with zipfile.ZipFile(find(HEAD).wheel) as kept:
        assert set(kept.namelist()) == {
            *("tvm/_version.py", "tvm/lib/libtvm.so"),
            *(f"{INFO}/{name}" for name in ("METADATA", "WHEEL", "RECORD")),
        }
        assert kept.read(f"{INFO}/METADATA").endswith(b"\nRequires-Dist: numpy>=1\n")


@pytest.mark.parametrize(
    ("built", "native", "compared"),
    [
        ((HEAD, BASE), (), ["wheel from before #1", "wheel of #1"]),
        ((HEAD,), ("src/a.cc",), ["0.26.0", "#1 with all before it, as CI built it"]),
        ((HEAD,), (), None),
        ((BASE,), ("src/a.cc",), None),
    ],
)
def test_a_change_is_blamed_alone_only_against_the_wheel_of_its_base(
    site, workflows, tmp_path, monkeypatch, built, native, compared
):
    monkeypatch.setattr(Environments, "ensure", lambda *arguments: None)  # These are no real TVM.
    for commit in built:
        site.add_run("push", commit, wheel=zipped({NAME: wheel(commit)}))
    given = Change("#1", left_out=native, base=BASE, head=HEAD)
    change = with_builds(given, workflows, Settings(tvm_git=""), tmp_path, print)
    if compared:
        assert [side.label for side in next(pairs(None, change, "0.26.0")).sides] == compared
    else:
        assert change == given
