import subprocess

import pytest

from workers.reasons.versions import Placed
from workers.versions.catalog import Catalog


@pytest.fixture
def history(tmp_path):
    """Four commits on main, with TVM's kinds of tag."""
    commits = []

    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        command = ["git", "-C", tmp_path, *who, *arguments]
        return subprocess.check_output(command, text=True).strip()

    git("init", "-q", "-b", "main")
    for _ in range(4):
        git("commit", "-q", "--allow-empty", "-m", "change")
        commits.append(git("rev-parse", "HEAD"))
    git("tag", "v0.26.dev0", commits[0])
    git("tag", "v0.26.0", commits[3])
    return commits


@pytest.fixture
def catalog(settings, wheel, tmp_path):
    def catalog(files, git=tmp_path):
        nightly = wheel(tmp_path / "nightly", "mlc-ai-nightly", "0.20.dev1070", files=files)
        return Catalog(settings.model_copy(update={"wheels": (str(nightly),), "tvm_git": str(git)}))

    return catalog


def naming(commit):
    return {"tvm/_version.py": f"__commit_id__ = commit_id = 'g{commit[:9]}'"}


@pytest.mark.parametrize("layout", ["new", "old"])
def test_a_nightly_stands_where_its_commit_does(catalog, history, layout):
    library = {"tvm/libtvm_runtime.so": "\0".join(["", "e" * 40, history[2], ""])}
    known = catalog(naming(history[2]) if layout == "new" else library)
    *_, before, nightly, after = known.default_matrix()
    assert (before.version, after.version) == ("0.25.0", "0.26.0")
    assert nightly.version == f"0.26.dev2+g{history[2][:7]}"
    assert Placed.BY_COMMIT.matches(nightly.label)
    assert known.get("0.20.dev1070") == known.get(nightly.version) == nightly


def test_a_build_of_a_tag_takes_that_releases_place(catalog, history):
    assert catalog(naming(history[3])).get("0.26.0").wheel


def test_a_commit_that_history_lacks_goes_by_a_date_that_belies_its_name(catalog, index):
    index.projects["apache-tvm"].clear()
    index.add_tvm("0.26.0", "2020-01-01")
    nightly = catalog(naming("f" * 9), git="").default_matrix()[-1]
    assert nightly.version.startswith("0.27.dev0+")
    assert Placed.BY_DATE.matches(nightly.label)


def test_a_wheel_that_names_no_commit_is_said_to_go_by_its_name(catalog):
    assert Placed.BY_NAME.matches(catalog(None).get("0.20.dev1070").label)
