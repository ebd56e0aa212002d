import base64
import gzip
import hashlib
import json

import pytest

from bot.downloads import Limits, Unavailable
from bot.downloads.fetch import Fetcher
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


def test_a_gist_in_base64(hosts, download):
    files = {"net.onnx": {"content": base64.encodebytes(MODEL).decode(), "encoding": "base64"}}
    hosts.serve("https://api.github.com/gists/0a1b", json.dumps({"files": files}).encode())
    assert download("https://gist.github.com/ann/0a1b") == {"net.onnx": MODEL}


def test_drives_confirmation_page_on_its_second_host(hosts, download):
    link = "https://drive.usercontent.google.com/download?id=a-1"
    page = b"""<html><form id="download-form" action="/download">
        <input type="hidden" name="id" value="a-1"><input type="hidden" name="confirm" value="t">"""
    hosts.serve(link, page)
    hosts.serve(f"{link}&confirm=t", MODEL)
    assert download(link) == {"download.onnx": MODEL}
    hosts.serve(f"{link}&confirm=t", b"<html><title>Google Drive - Quota exceeded</title>")
    with pytest.raises(Unavailable, match="no fault of the link"):
        download(link)


def test_an_attachment_of_a_private_repository_is_said_to_be_out_of_reach(download):
    with pytest.raises(Unavailable, match="private repository") as refused:
        download(ATTACHMENT)
    assert "attach" not in refused.value.remedy


@pytest.mark.parametrize(
    "hiccup",
    [
        (503, {}, b""),
        (429, {"Retry-After": "0"}, b""),
        (403, {"X-RateLimit-Remaining": "0"}, b""),
        (403, {}, b'{"message": "You have exceeded a secondary rate limit."}'),
        (200, {"Content-Length": "9"}, b"cut"),
    ],
)
def test_a_host_that_is_away_is_asked_again_and_the_link_is_not_blamed(hosts, tmp_path, hiccup):
    fetch = Fetcher(tmp_path, Limits(pauses=(0, 0)), hosts.url).fetch
    hosts.serve(RAW, MODEL)
    hosts.hiccups = [hiccup] * 2
    assert fetch(RAW)["net.onnx"].read_bytes() == MODEL
    hosts.hiccups = [hiccup] * 3
    with pytest.raises(Unavailable, match="host was unavailable") as away:
        fetch(RAW)
    assert "try again later" in away.value.remedy


def test_neither_a_dead_link_nor_a_host_that_asks_for_an_hour_is_asked_again(hosts, download):
    hosts.hiccups = [(429, {"Retry-After": "3600"}, b"")]
    for cause in "host was unavailable", "dead":
        with pytest.raises(Unavailable, match=cause):
            download(RAW)
    assert len(hosts.asked) == 2
