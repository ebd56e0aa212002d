from concurrent.futures import ThreadPoolExecutor

import pytest

from workers.history.clone import open_history


@pytest.fixture
def publish(history, settings, tmp_path):
    """A bundle is a file, so it is cloned and fetched from as an address would be."""
    bundle = tmp_path / "tvm.bundle"

    def publish():
        history.git("bundle", "create", "--quiet", str(bundle), "--all")
        return settings.model_copy(update={"tvm_git": str(bundle), "cache": tmp_path / "cache"})

    return publish


def test_a_folder_is_read_in_place(history, settings, tmp_path):
    tip = history.commit("Start", {"a": "a"})
    local = settings.model_copy(update={"tvm_git": str(history.folder), "cache": tmp_path / "c"})
    assert open_history(local).main() == tip
    assert not local.cache.exists()


def test_workers_share_one_clone(history, publish):
    tip = history.commit("Start", {"a": "a"})
    with ThreadPoolExecutor(3) as pool:
        clones = list(pool.map(open_history, [publish()] * 3))
    assert {(clone.folder, clone.main()) for clone in clones} == {(clones[0].folder, tip)}


def test_the_clone_is_refreshed_when_old_and_kept_when_the_source_is_gone(history, publish):
    first = history.commit("Start", {"a": "a"})
    open_history(publish())
    second = history.commit("Go on", {"a": "b"})
    history.git("tag", "v2.0")
    settings = publish()
    assert open_history(settings).main() == first
    assert open_history(settings, max_age=0).resolve("refs/tags/v2.0") == second
    (history.folder.parent / "tvm.bundle").write_text("broken")
    assert open_history(settings, max_age=0).main() == second


def test_a_half_finished_clone_is_made_again(history, publish):
    tip = history.commit("Start", {"a": "a"})
    folder = open_history(publish()).folder
    folder.rename(folder.with_suffix(".partial"))
    assert open_history(publish()).main() == tip
