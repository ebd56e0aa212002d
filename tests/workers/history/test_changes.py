from workers.history.changes import read_changes
from workers.history.repository import GitRepository


def test_a_log_is_made_once_and_a_cache_that_cannot_be_written_costs_nothing(history, tmp_path):
    base = history.commit("Start", {"src/a.cc": "int a;\n"})
    tip = history.commit("Größe", {"src/a.cc": "int b;\r\n"})
    repository, gone = GitRepository(history.folder / ".git"), GitRepository(tmp_path / "gone")
    (blocked := tmp_path / "file").touch()

    def read(repository, cache):
        return [(c.commit, c.files) for c in read_changes(repository, base, tip, cache)]

    plain = read(repository, None)
    assert [commit.subject for commit, _ in plain] == ["Größe (#2)"]
    assert read(repository, blocked) == read(repository, tmp_path / "cache") == plain
    assert read(gone, tmp_path / "cache") == plain
