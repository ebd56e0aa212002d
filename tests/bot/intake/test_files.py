"""Links, and the names under which scripts open what they bring."""
# ruff: noqa: E501  (each row of a table stays on one line)

import io
import zipfile

import pytest

from bot.downloads import Downloader
from bot.intake import read_file
from workers.errors import BadInput

HOST = "https://huggingface.co/someone/net/resolve/main"
MODEL = b"\x08\x08\x12\x01x"
SPLIT_MODEL = MODEL + b"\n\x08location\x12\x05w.bin"


def script(*lines):
    return "```python\nimport os, sys, onnx, tvm\n" + "\n".join(lines) + "\ntvm.cpu()\n```\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def names(case):
    return sorted(file.name for file in case.files)


@pytest.mark.parametrize(
    ("written", "becomes", "name"),
    [
        ('"net.onnx"', '"net.onnx"', "net.onnx"),
        ('"model.onnx"', '"model.onnx"', "model.onnx"),
        ('"./models/net.onnx"', '"./models/net.onnx"', "models/net.onnx"),
        ('"/srv/ann/net.onnx"', '"net.onnx"', "net.onnx"),
        ('"../net.onnx"', '"net.onnx"', "net.onnx"),
        (r'r"C:\Users\ann\other.onnx"', '"net.onnx"', "net.onnx"),
        ('os.path.join("/home/ann/m", "net.onnx")', 'os.path.join("./", "net.onnx")', "net.onnx"),
        ('os.path.join("models", "net.onnx")', 'os.path.join("models", "net.onnx")', "models/net.onnx"),
        ('f"{os.curdir}/net.onnx"', 'f"{os.curdir}/net.onnx"', "net.onnx"),
    ],
)  # fmt: skip
def test_a_path_is_matched_to_the_file_that_came(read, written, becomes, name):
    url = f"{HOST}/net.onnx"
    case = read(script(f"onnx.load({written})") + url, links={url: MODEL})
    assert f"onnx.load({becomes})" in case.programs[0].source
    assert case.programs[0].changes or (written, name) == (becomes, "net.onnx")
    assert name in names(case)
    assert case.missing == ()


@pytest.mark.parametrize("path", ["model_path", '"<path to the model>"'])
def test_a_script_with_a_gap_for_the_path_falls_back_on_the_model(read, path):
    url = f"{HOST}/net.onnx"
    case = read(script(f"onnx.load({path})") + url, links={url: MODEL})
    assert case.programs[-1].origin == "template"


def test_two_models_are_not_guessed_between(read):
    links = {f"{HOST}/a.onnx": MODEL, f"{HOST}/b.onnx": MODEL + MODEL}
    case = read(script('onnx.load("model.onnx")') + " ".join(links), links=links)
    assert "`model.onnx`" in case.missing[0]
    assert [program.origin for program in case.programs] == ["report", "template", "template"]


def test_a_file_that_the_script_writes_is_not_asked_for(read):
    lines = ['path = "/home/ann/m.onnx"', "onnx.save(onnx.ModelProto(), path)", "onnx.load(path)"]
    case = read(script(*lines))
    assert 'path = "m.onnx"' in case.programs[0].source
    assert case.missing == ()


@pytest.mark.parametrize(
    "line", ['print("see model.onnx")', 'name = "fc.bias.data"', 'tvm.tune(log="records.json")']
)
def test_a_string_that_is_not_opened_is_not_asked_for(read, line):
    assert read(script(line)).missing == ()


@pytest.mark.parametrize(
    ("line", "command", "argv"),
    [
        ("onnx.load(sys.argv[1])", "", ("net.onnx",)),
        ("onnx.load(sys.argv[1])", "Run `python t.py ~/m/net.onnx 3 2>&1 | tail`", ("net.onnx", "3")),
        ("import argparse", "```\n$ python t.py \\\n  --model=/a/net.onnx\n```", ("--model=net.onnx",)),
    ],
)  # fmt: skip
def test_arguments(read, line, command, argv):
    url = f"{HOST}/net.onnx"
    assert read(f"{script(line)}{command}\n{url}", links={url: MODEL}).programs[0].argv == argv


def test_only_tvms_own_variables_are_taken_from_the_command(read):
    case = read(script() + "```\nLD_PRELOAD=x.so TVM_HOME=/a TVM_NUM_THREADS=2 python t.py\n```")
    assert case.programs[0].env == {"TVM_NUM_THREADS": "2"}


def test_a_scripts_own_download_is_done_beforehand(read):
    url = f"{HOST}/net.onnx"
    lines = ["import urllib.request", f'url = "{url}"', 'urllib.request.urlretrieve(url, "m.onnx")']
    case = read(script(*lines, 'onnx.load("m.onnx")'), links={url: MODEL})
    assert "urlretrieve" not in case.programs[0].source
    assert "m.onnx" in names(case)


def test_an_archive_with_a_script_its_module_and_its_model(read):
    main = 'import onnx, tvm, util\nutil.go(onnx.load("data/net.onnx"))\n'
    files = {
        "bug/util.py": "def go(m):\n    pass\n",
        "bug/run.py": main,
        "bug/data/net.onnx": MODEL,
    }
    case = read(f"{HOST}/bug.zip", links={f"{HOST}/bug.zip": zipped(files)})
    assert [program.source for program in case.programs] == [main]
    assert names(case) == ["data/net.onnx", "util.py"]


def test_external_data_is_looked_for_beside_the_model_and_follows_it(read):
    links = {f"{HOST}/net.onnx": SPLIT_MODEL, f"{HOST}/w.bin": b"weights"}
    case = read(script('onnx.load("m/model.onnx")') + f"{HOST}/net.onnx", links=links)
    assert {"m/model.onnx", "m/w.bin"} <= set(names(case))


def test_external_data_that_did_not_come_is_asked_for(read):
    case = read(f"{HOST}/net.onnx", links={f"{HOST}/net.onnx": SPLIT_MODEL})
    assert "`w.bin`" in case.missing[0]


@pytest.mark.parametrize("body", ["", script('onnx.load("model.onnx")')])
def test_a_model_that_is_cut_short_is_named(read, cases, body):
    model = (cases / "lppool-p1-drops-abs/files/1.onnx").read_bytes()
    (sentence,) = read(f"{body}{HOST}/net.onnx", links={f"{HOST}/net.onnx": model[:-99]}).missing
    assert sentence.startswith("`net.onnx` is damaged")


def test_a_private_import_falls_back_on_the_model(read):
    url = f"{HOST}/net.onnx"
    case = read(script("import our_tools") + url, links={url: MODEL})
    assert [program.origin for program in case.programs] == ["report", "template"]


def test_a_replacement_model_takes_the_place_of_a_dead_one(read):
    body = script('onnx.load("old.onnx")') + f"{HOST}/old.onnx"
    case = read(body, replacement=f"{HOST}/new.onnx", links={f"{HOST}/new.onnx": MODEL})
    assert (names(case), case.missing) == (["old.onnx"], ())


@pytest.mark.parametrize(
    "url",
    [
        "https://example.org/files/net.onnx",
        "https://drive.google.com/file/d/abc/view",
        "https://pan.baidu.com/s/abc",
        "https://gist.github.com/someone/0123abcd",
        "https://github.com/someone/bugs/releases/download/v1/case.tar.gz",
    ],
)
def test_a_dead_link_is_a_sentence(read, url):
    (sentence,) = read(f"The model is [here]({url}).").missing
    assert url.split("/")[2] in sentence


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/apache/tvm/issues/1",
        "https://github.com/apache/tvm/blob/main/python/tvm/relax/op/base.py",
        "https://github.com/someone/other/blob/main/model.py#L10",
        "https://github.com/user-attachments/assets/0d96dbae",
        "https://tvm.apache.org/docs/_downloads/abc/quick_start.py",
        "https://onnx.ai/onnx/operators/onnx__Add.html",
        "http://[broken",
    ],
)
def test_a_link_that_is_only_cited_is_ignored(read, url):
    assert read(f"{script()}See {url}.").missing == ()


def test_a_dead_link_that_a_whole_script_does_not_need_is_not_held_against_it(read):
    assert read(f"{script()}Our real model is {HOST}/big.onnx").missing == ()


def test_links_past_the_limit_are_not_read(read):
    case = read(" ".join(f"{HOST}/{number}.onnx" for number in range(100)))
    assert len(case.missing) == 13
    assert "first 12 links" in case.missing[-1]


def test_a_script_alone_brings_the_files_beside_it(blobs, tmp_path):
    (tmp_path / "t.py").write_text('import onnx, tvm\ntvm.f(onnx.load("net.onnx"))\n')
    (tmp_path / "net.onnx").write_bytes(SPLIT_MODEL)
    (tmp_path / "w.bin").write_bytes(b"weights")
    case = read_file(tmp_path / "t.py", Downloader(blobs, fetch=False))
    assert (names(case), case.symptom.kind, case.missing) == (["net.onnx", "w.bin"], None, ())
    (program,) = read_file(tmp_path / "net.onnx", Downloader(blobs, fetch=False)).programs
    assert (program.origin, program.argv[0]) == ("template", "net.onnx")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", b"x", "is not a report"),
        ("a.ipynb", b"[1]", "not a Jupyter notebook"),
        ("a.md", b"x" * (3 << 20), "larger than the limit"),
        ("a.md", bytes(range(256)) * 8, "is not text"),
        ("a.md", None, "is not a file"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_with_its_cause(blobs, tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        read_file(tmp_path / name, Downloader(blobs, fetch=False))
