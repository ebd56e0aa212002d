import gzip
import hashlib
import json

import pytest

from bot.downloads import Unavailable
from bot.downloads.hosts import direct_url

MODEL = b"\x08\x08\x12\x04test"
RAW = "https://raw.githubusercontent.com/ann/bugs/fix/one/net.onnx"
MEDIA = "https://media.githubusercontent.com/media/ann/bugs/fix/one/net.onnx"
ATTACHMENT = "https://github.com/user-attachments/files/12/net.onnx.gz"
DRIVE = "https://drive.google.com/uc?id=a-1"


@pytest.mark.parametrize(
    ("link", "address"),
    [
        ("https://github.com/ann/bugs/blob/fix/one/net.onnx", RAW),
        ("https://www.github.com/ann/bugs/raw/fix/one/net.onnx?raw=true", RAW),
        (RAW, RAW),
        ("https://hf.co/a/b/blob/main/n.onnx", "https://huggingface.co/a/b/resolve/main/n.onnx"),
        ("https://drive.google.com/file/d/a-1/view?usp=sharing", DRIVE),
        ("https://drive.google.com/open?id=a-1", DRIVE),
        ("https://colab.research.google.com/drive/a-1#scrollTo=x", DRIVE),
        (
            "https://www.dropbox.com/scl/fi/k/n.onnx?rlkey=r&dl=0",
            "https://www.dropbox.com/scl/fi/k/n.onnx?rlkey=r&dl=1",
        ),
        ("https://gist.github.com/ann/0a1b#file-t-py", "https://api.github.com/gists/0a1b"),
        ("https://pastebin.com/Ab1", "https://pastebin.com/raw/Ab1"),
    ],
)
def test_where_the_bytes_are(link, address):
    assert direct_url(link) == address


def test_a_release_asset_keeps_its_name_through_redirects_and_is_sent_no_credentials(
    hosts, download, tmp_path, monkeypatch
):
    (tmp_path / "netrc").write_text("default login ann password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    link = "https://github.com/ann/bugs/releases/download/v1/net.onnx"
    hosts.redirect(link, "https://objects.githubusercontent.com/a/1")
    hosts.redirect("https://objects.githubusercontent.com/a/1", "../b?signed=1")
    hosts.serve("https://objects.githubusercontent.com/b?signed=1", MODEL)
    assert download(link) == {"net.onnx": MODEL}
    assert [headers["Authorization"] for _, headers in hosts.asked] == [None] * 3


def test_an_attachment_is_unpacked_and_fetched_once_while_it_is_stored(hosts, download, settings):
    hosts.serve(ATTACHMENT, gzip.compress(MODEL))
    assert download(ATTACHMENT) == download(ATTACHMENT) == {"net.onnx": MODEL}
    assert len(hosts.asked) == 1
    (settings.home / "files" / hashlib.sha256(MODEL).hexdigest()).unlink()
    assert download(ATTACHMENT) == {"net.onnx": MODEL}


def test_a_model_renamed_to_get_past_github(hosts, download):
    link = "https://github.com/user-attachments/files/12/net.txt"
    hosts.serve(link, MODEL)
    assert download(link) == {"net.onnx": MODEL}


def test_git_lfs(hosts, download):
    digest = hashlib.sha256(MODEL).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 8\n"
    hosts.serve(RAW, pointer.encode())
    hosts.serve(MEDIA, MODEL)
    assert download(RAW) == {"net.onnx": MODEL}
    hosts.serve(MEDIA, b"something else")
    with pytest.raises(Unavailable, match="does not match"):
        download(RAW)


def test_a_gist_with_a_file_that_the_api_cuts_short(hosts, download):
    raw = "https://gist.githubusercontent.com/ann/0a1b/raw/big.py"
    files = {
        "t.py": {"content": "import tvm"},
        "big.py": {"content": "x =", "truncated": True, "raw_url": raw},
    }
    hosts.serve("https://api.github.com/gists/0a1b", json.dumps({"files": files}).encode())
    hosts.serve(raw, b"x = 1")
    assert download("https://gist.github.com/ann/0a1b") == {
        "t.py": b"import tvm",
        "big.py": b"x = 1",
    }


def test_google_drives_confirmation_page(hosts, download):
    action = "https://drive.usercontent.google.com/download"
    page = f"""<html><form id="download-form" action="{action}">
        <input type="hidden" name="id" value="a-1"><input type="hidden" name="confirm" value="t">"""
    hosts.serve(DRIVE, page.encode(), headers={"Set-Cookie": "warned=1; Path=/"})
    named = {"Content-Disposition": 'attachment; filename="../net.onnx"'}
    hosts.serve(f"{action}?id=a-1&confirm=t", MODEL, headers=named)
    assert download("https://drive.google.com/file/d/a-1/view") == {"net.onnx": MODEL}
    assert hosts.asked[-1][1]["Cookie"] == "warned=1"


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (404, b"", "dead"),
        (401, b"", "private"),
        (200, b"\n<!DOCTYPE html><title>Sign in</title>", "web page"),
        (200, b"", "empty"),
    ],
)
def test_a_link_that_gives_no_file_names_the_cause(hosts, download, status, body, cause):
    hosts.serve(DRIVE, body, status)
    with pytest.raises(Unavailable, match=cause):
        download(DRIVE)
