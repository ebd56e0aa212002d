import gzip
import io
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.downloads import Limits, Unavailable
from bot.downloads.archives import safe_name, unpack
from bot.downloads.limits import MEGABYTE

FILES = {"case/net.onnx": b"model", "case/t.py": b"import tvm"}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def tarred(files, kind=tarfile.REGTYPE):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.type, member.linkname = len(content), kind, "elsewhere"
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def unpacked(name, content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "download")
        path.write_bytes(content)
        files = unpack(name, path, Path(folder), Limits(size=4 * MEGABYTE, members=20))
        return {name: path.read_bytes() for name, path in files.items()}


ARCHIVES = [zipped(FILES), tarred(FILES), gzip.compress(tarred(FILES), mtime=0)]


@pytest.mark.parametrize("content", ARCHIVES, ids=["zip", "tar", "tgz"])
def test_an_archive_is_known_by_its_content(content):
    assert unpacked("renamed.txt", content) == FILES


def test_what_a_mac_adds_is_left_out():
    assert unpacked("a.zip", zipped(FILES | {"__MACOSX/._t.py": b"", ".DS_Store": b""})) == FILES


def test_an_npz_stays_whole():
    assert unpacked("inputs.npz", ARCHIVES[0]) == {"inputs.npz": ARCHIVES[0]}


REFUSED = {
    "leads outside": [
        zipped({"../t.py": b""}),
        zipped({"a\\..\\..\\t.py": b""}),
        tarred({"/abs/t.py": b""}),
    ],
    "more than 20 files": [pack({f"{n}": b"" for n in range(21)}) for pack in (zipped, tarred)],
    "larger than the limit": [
        zipped({f"{n}": bytes(MEGABYTE) for n in range(5)}),
        gzip.compress(bytes(5 * MEGABYTE)),
    ],
    "damaged": [ARCHIVES[0][:60], ARCHIVES[2][:60], tarred({"x" * 2 * MEGABYTE: b""})],
    "holds no files": [zipped({}), tarred({"link": b""}, tarfile.SYMTYPE)],
    "unusual compression": [zipped(FILES, zipfile.ZIP_BZIP2)],
    "RAR": [b"Rar!\x1a\x07"],
    "not the archive": [b"plain text"],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_archive_is_refused_with_its_cause(cause):
    for content in REFUSED[cause]:
        with pytest.raises(Unavailable, match=cause):
            unpacked("a.zip", content)


@given(st.sampled_from(ARCHIVES), st.integers(0, 1100), st.binary(min_size=1, max_size=8))
def test_a_damaged_archive_gives_safe_names_or_a_refusal(content, position, noise):
    position %= len(content)
    try:
        files = unpacked("a.zip", content[:position] + noise + content[position + len(noise) :])
    except Unavailable as refusal:
        assert refusal.cause
    else:
        assert all(safe_name(name) == name for name in files)


def test_a_member_with_no_name_is_passed_over(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("Xnameless", "net.onnx"):
            archive.writestr(name, "model")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"Xname", bytes(5)))
    assert list(unpack("a.zip", tmp_path / "a.zip", tmp_path, Limits())) == ["net.onnx"]


def test_models_of_other_formats_get_their_names_back_and_stay_whole(hosts, download):
    program = io.BytesIO()
    with zipfile.ZipFile(program, "w") as archive:
        first = zipfile.ZipInfo("net/archive_format")
        first.extra = b"FB\x02\x00ZZ"  # torch pads its members so.
        archive.writestr(first, "pt2")
    for sent, name, content in (
        ("net.pt2.zip", "net.pt2", program.getvalue()),
        ("net.txt", "net.tflite", b"\x1c\0\0\0TFL3"),
    ):
        link = f"https://github.com/user-attachments/files/7/{sent}"
        hosts.serve(link, content)
        assert download(link) == {name: content}
