import pytest

from tests.fakes.index import Index, make_wheel
from workers.settings import WorkerSettings
from workers.versions.environments import COMPANIONS


@pytest.fixture
def wheel():
    return make_wheel


@pytest.fixture
def index(tmp_path):
    with Index(tmp_path / "index") as index:
        for name in COMPANIONS:
            index.add(name, "1.0")
        index.add("apache-tvm-ffi", "1.0", "2026-06-01")
        index.add("apache-tvm-ffi", "2.0", "2026-08-01")
        index.add_tvm("0.25.0", "2026-06-19")
        index.add_tvm("0.26.0", "2026-08-11")
        yield index


@pytest.fixture
def settings(index, tmp_path):
    return WorkerSettings(
        home=tmp_path / "home",
        cache=tmp_path / "cache",
        index_url=index.url,
        find_links=(),
        tvm_git="",
    )
