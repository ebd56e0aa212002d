import shlex
import sys

import pytest

from workers.bisect import bisect


@pytest.fixture
def commits(toy):
    """The fix is the eighth, and the evidence points elsewhere."""
    toy.start("'old' in NATIVE")
    made = [toy.history.git("rev-parse", "HEAD")]
    for n in range(1, 13):
        edit = {toy.CORE: "new\n"} if n == 8 else {f"src/part{n}.cc": "part\n"}
        made.append(toy.commit("Fix the axis" if n == 2 else "Change", edit))
    toy.publish("2.0")
    return made


def search(toy, commits, setting=None):
    for commit in commits:
        toy.wheel(commit)
    toy.configure(commit_wheels=setting or str(toy.folder / "wheels"))
    return bisect(toy, toy.findings())


def test_a_folder_of_wheels_confirms_a_native_commit(toy, commits):
    assert search(toy, commits).commit.sha == commits[8]
    assert toy.runs[-1].version == toy.runs[-2].version


def test_a_command_is_asked_for_each_wheel(toy, commits):
    script = "from glob import glob; from sys import argv\n"
    script += "print('log\\n', *glob(f'{argv[1]}/*{argv[2][:9]}*'), sep='')"
    command = shlex.join([sys.executable, "-c", script, str(toy.folder / "wheels")])
    assert search(toy, commits[:4] + commits[5:], command).commit.sha == commits[8]


def test_sparse_wheels_confine_the_suspects(toy, commits):
    result = search(toy, commits[::3])
    assert result.commit is None
    assert {suspect.commit.sha for suspect in result.suspects} == set(commits[7:10])
    assert "narrow the range to 3 commits" in result.evidence


@pytest.mark.parametrize("setting", ["false", "no-such-command-or-folder", "echo 'unclosed"])
def test_a_command_that_fails_leaves_the_suspects(toy, commits, setting):
    result = search(toy, [], setting)
    assert (result.commit, result.suspects[0].commit.sha) == (None, commits[2])
    assert "No per-commit wheel" in result.evidence


def test_a_command_is_stopped_at_the_time_limit(toy, commits):
    toy.configure(bisect_seconds=1)
    result = search(toy, [], shlex.join([sys.executable, "-c", "import time; time.sleep(600)"]))
    assert "time limit" in result.evidence


def test_the_wheel_of_a_docs_commit_stands_for_the_code_before_it(toy):
    toy.start("'old' in NATIVE")
    before = toy.commit("Document", {"docs/a.rst": "a\n"})
    fix = toy.commit("Change", {toy.CORE: "new\n"})
    after = toy.commit("Document", {"docs/b.rst": "b\n"})
    toy.publish("2.0")
    assert search(toy, [before, after]).commit.sha == fix


def test_of_two_native_fixes_the_one_that_lasted_is_named(toy):
    toy.start("'old' in NATIVE")
    made = [toy.history.git("rev-parse", "HEAD"), toy.commit("Fix the axis", {toy.CORE: "new\n"})]
    made += [
        toy.commit("Change", {toy.CORE: f"{'old' if n < 4 else 'new'} {n}\n"}) for n in range(6)
    ]
    toy.publish("2.0")
    assert search(toy, made).commit.sha == made[6]
