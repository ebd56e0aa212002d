import os

import pytest

from workers.errors import BadInput, Fault
from workers.versions.catalog import Catalog


def versions(releases):
    return " ".join(release.version for release in releases)


def grow_old(settings):
    for file in settings.cache.glob("catalog.*"):
        os.utime(file, (0, 0))


def test_the_matrix_is_the_newest_runnable_release_of_each_minor_version(settings, index):
    index.add_tvm("0.25.0.post1", "2026-06-24")
    index.add_tvm("0.26.1", "2026-08-20", yanked=True)
    index.add_tvm("0.26.2", "2026-08-21", tag="py3-none-win_amd64")
    index.add_tvm("0.27.0rc0", "2026-09-19")
    index.add_tvm("0.14.0", "2023-10-01")
    catalog = Catalog(settings)
    assert versions(catalog.releases()) == "0.19.0 0.21.0 0.25.0 0.25.0.post1 0.26.0 0.27.0rc0"
    assert versions(catalog.default_matrix()) == "0.19.0 0.21.0 0.25.0.post1 0.26.0"
    assert versions(each for each in catalog.releases() if each.community) == "0.19.0 0.21.0"


def test_an_operator_turns_community_builds_off_and_adds_a_nightly(settings, wheel, tmp_path):
    wheel(tmp_path / "nightly", "mlc-ai-nightly", "0.28.dev5")
    changes = {"community_builds": False, "wheels": (str(tmp_path / "nightly"),)}
    catalog = Catalog(settings.model_copy(update=changes))
    assert versions(catalog.default_matrix()) == "0.25.0 0.26.0 0.28.dev5"
    with pytest.raises(BadInput):
        catalog.get("0.19.0")


def test_an_operator_chooses_the_matrix(settings):
    catalog = Catalog(settings.model_copy(update={"versions": ("0.26", "0.19.0", "0.26.0")}))
    assert versions(catalog.default_matrix()) == "0.19.0 0.26.0"


@pytest.mark.parametrize("name", ["absent.whl", "notes.txt"])
def test_a_wrong_wheel_setting_is_named(settings, tmp_path, name):
    (tmp_path / "notes.txt").touch()
    catalog = Catalog(settings.model_copy(update={"wheels": (str(tmp_path / name),)}))
    with pytest.raises(BadInput, match="TVM_REPRO_WHEELS"):
        catalog.releases()


@pytest.mark.parametrize(
    ("stated", "found"),
    [("0.25", "0.25.0"), ("v0.26.0", "0.26.0"), ("0.26.dev0", None), ("main", None), (None, None)],
)
def test_a_reporters_version_is_found_only_where_it_exists(settings, stated, found):
    release = Catalog(settings).find(stated)
    assert (release and release.version) == found


def test_an_unknown_version_is_answered_with_the_known_ones(settings):
    with pytest.raises(BadInput, match=r"TVM 9\.9\..*0\.25\.0, 0\.26\.0"):
        Catalog(settings).get("9.9")


def test_the_index_is_read_again_only_when_the_list_is_old(settings, index):
    Catalog(settings).releases()
    index.add_tvm("0.27.0", "2026-09-25")
    assert Catalog(settings).find("0.27.0") is None
    grow_old(settings)
    assert Catalog(settings).find("0.27.0")
    assert len(index.requests) == 2


def test_an_old_list_serves_while_the_index_is_down(settings, index):
    known = Catalog(settings).releases()
    grow_old(settings)
    index.down = True
    assert Catalog(settings).releases() == Catalog(settings).releases() == known
    assert len(index.requests) == 2


def test_with_no_list_a_dead_index_is_our_fault_and_its_password_stays_out(settings, index):
    index.down = True
    url = index.url.replace("//", "//user:made-up-secret@")
    with pytest.raises(Fault, match="TVM_REPRO_INDEX_URL") as fault:
        Catalog(settings.model_copy(update={"index_url": url})).releases()
    assert "made-up-secret" not in str(fault.value)


def test_a_damaged_list_is_read_anew(settings):
    settings.cache.mkdir()
    (settings.cache / "catalog.json").write_text('[{"vers')
    assert Catalog(settings).find("0.26.0")
