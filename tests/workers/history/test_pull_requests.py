import pytest

from tests.harness.history import History
from workers.changes.resolve import read_change
from workers.history.closing import closed_issues
from workers.history.repository import NoHistory
from workers.model.changes import PullRequest

A, B, C = (f"python/tvm/{name}.py" for name in "abc")


@pytest.fixture
def settings(settings, history, tmp_path):
    history.commit("Start", {A: "a"})
    return settings.model_copy(update={"tvm_git": str(history.folder), "cache": tmp_path / "cache"})


@pytest.fixture
def fork(history, settings, tmp_path):
    fork = History(tmp_path / "fork")
    fork.git("pull", "--quiet", str(history.folder), "main")
    return fork


def described(fork, head, **fields):
    fields = {"base_branch": "main", "clone_url": str(fork.folder)} | fields
    return PullRequest(repository="me/tvm", number=7, head=head, **fields)


def test_it_is_fetched_from_the_repository_that_is_served_and_not_kept(history, settings, fork):
    history.pull_request(7, {B: "theirs"})
    fork.commit("Our own main", {A: "ours"})
    head = fork.pull_request(7, {C: "ours"})
    change = read_change("#7", settings, described(fork, head))
    assert (change.sha, list(change.edits)) == (head, [C])
    del change
    assert list((settings.cache / "pulls").iterdir()) == []


@pytest.mark.parametrize("is_private", [False, True])
def test_nothing_is_read_unless_the_head_is_the_one_that_github_names(
    history, settings, fork, is_private
):
    history.pull_request(7, {B: "theirs"})
    named = fork.pull_request(7, {C: "first"})
    fork.pull_request(7, {C: "pushed since"})
    pull = described(fork, named, **{"clone_url": ""} if is_private else {})
    with pytest.raises(NoHistory, match=f"GitHub names {named[:7]}"):
        read_change("#7", settings, pull)


@pytest.mark.parametrize("is_described", [True, False])
def test_the_commits_of_its_base_branch_are_not_its_own(history, settings, is_described):
    history.git("checkout", "--quiet", "-b", "v1.0")
    history.commit("Backport", {B: "b"})
    head = history.pull_request(7, {C: "c"}, start="v1.0")
    pull = described(history, head, base_branch="v1.0") if is_described else None
    assert list(read_change("#7", settings, pull).edits) == [C]


def test_one_that_was_merged_keeps_its_edits_and_its_head(history, settings):
    head = history.pull_request(7, {B: "b"})
    history.git("merge", "--quiet", "--no-ff", "--message", "Merge", head)
    assert list(read_change("#7", settings).edits) == [B]
    head = history.pull_request(7, {C: "c"})
    history.count = 6
    squashed = history.commit("Work", {C: "c"})
    change = read_change("#7", settings, described(history, head))
    assert (change.head, change.sha) == (squashed, head)


def test_a_clone_fetches_it_anew_each_time(history, settings, tmp_path):
    settings = settings.model_copy(update={"tvm_git": str(tmp_path / "tvm.bundle")})
    for text in "bc":
        head = history.pull_request(7, {A: text})
        history.git("bundle", "create", "--quiet", settings.tvm_git, "--all")
        assert read_change("#7", settings).head == head
    with pytest.raises(NoHistory, match="no pull request #8"):
        read_change("#8", settings)


def test_its_description_says_which_of_its_repositorys_issues_it_fixes(settings, fork):
    head = fork.pull_request(7, {C: "c"})
    pull = described(fork, head, description="Fixes #12. Fixes onnx/onnx#123.")
    change = read_change("#7", settings, pull)
    assert (change.claims_to_fix("me/tvm"), change.claims_to_fix("apache/tvm")) == ([12], [])


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Closes: Apache/TVM#5", [5]),
        ("fix issue https://github.com/apache/tvm/issues/5", [5]),
        ("Resolves #5, #6 and onnx/onnx#7", [5, 6]),
        ("Fixes https://github.com/onnx/onnx/issues/5", []),
        ("<!-- Fixes #5 --> See #6, a prefix #7", []),
    ],
)
def test_closing_keywords(text, numbers):
    assert closed_issues(text, "apache/tvm") == numbers
