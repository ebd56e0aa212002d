import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import fsspec
import pytest

from workers import blobs
from workers.blobs import BlobStore
from workers.errors import BadInput, Fault
from workers.model.value import Blob
from workers.settings import WorkerSettings

KEY, SECRET = "made-up-key", "made-up-secret"


def free_ports(count):
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A real S3 server, with the bucket `files`."""
    if not shutil.which("weed"):
        pytest.skip("seaweedfs is not installed")
    folder = tmp_path_factory.mktemp("s3")
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    identities = {"identities": [identity | {"actions": ["Admin", "Read", "Write", "List"]}]}
    (folder / "s3.json").write_text(json.dumps(identities))
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-master.raftHashicorp"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0:
                        break
                time.sleep(0.2)
            url = f"http://127.0.0.1:{ports['s3.port']}"
            client = fsspec.filesystem("s3", endpoint_url=url, key=KEY, secret=SECRET)
            client.mkdir("files")
            yield client
        finally:
            server.kill()


@pytest.fixture
def on_s3(s3, tmp_path):
    return {
        "files_url": f"s3://files/{tmp_path.name}",
        "s3_endpoint": s3.endpoint_url,
        "s3_key": KEY,
        "s3_secret": SECRET,
    }


@pytest.fixture(params=["folder", "s3"])
def machine(request, tmp_path):
    """The store as one of several machines sees it."""
    folder = {"files_url": str(tmp_path / "shared")}
    shared = folder if request.param == "folder" else request.getfixturevalue("on_s3")
    return lambda name: BlobStore(WorkerSettings(home=tmp_path / name, files_mb=1, **shared))


def test_a_file_travels_between_machines_by_its_hash(machine, tmp_path):
    (tmp_path / "model").write_bytes(b"weights")
    blob = machine("bot").put(tmp_path / "model")
    assert machine("bot").put(b"weights") == blob
    assert machine("worker").path(blob).read_bytes() == b"weights"


def test_a_file_that_is_not_there_is_our_fault(machine):
    absent = Blob(sha256="0" * 64, size=1)
    assert not machine("worker").has(absent)
    with pytest.raises(Fault):
        machine("worker").path(absent)


def test_a_removed_file_is_gone_for_every_machine(machine):
    removed, kept = (machine("bot").put(content) for content in (b"a secret", b"weights"))
    machine("bot").remove([removed.sha256, "0" * 64])
    assert [machine("worker").has(blob) for blob in (removed, kept)] == [False, True]
    assert not (machine("bot").folder / removed.sha256).exists()


def test_eviction_spares_what_is_needed_or_new(machine, monkeypatch):
    store = machine("bot")
    needed, spare = (store.put(os.urandom(600_000)) for _ in range(2))
    store.evict(needed=())
    assert store.has(needed) and store.has(spare)
    monkeypatch.setattr(blobs, "IN_USE_SECONDS", -60)
    store.evict(needed=None)
    assert store.has(needed) and store.has(spare)
    store.evict(needed={needed.sha256})
    assert store.has(needed) and not store.has(spare)


def test_eviction_stops_at_the_cap_and_leaves_strangers_files(tmp_path):
    store = BlobStore(WorkerSettings(files_url=str(tmp_path), files_mb=1))
    older, newer = (store.put(os.urandom(600_000)) for _ in range(2))
    (tmp_path / "notes.txt").touch()
    for at, name in enumerate(["notes.txt", older.sha256, newer.sha256]):
        os.utime(tmp_path / name, (at, at))
    store.evict(needed=())
    assert {path.name for path in tmp_path.iterdir()} == {"notes.txt", newer.sha256}


def test_what_a_killed_download_left_is_evicted_once_it_is_old(tmp_path):
    store = BlobStore(WorkerSettings(files_url=str(tmp_path)))
    with store.scratch() as left, store.scratch() as in_use:
        for folder in (left, in_use):
            folder.mkdir()
            (folder / "half").touch()
        os.utime(left, (0, 0))
        store.evict(needed=())
        assert list(tmp_path.iterdir()) == [in_use]
    assert list(tmp_path.iterdir()) == []


def test_a_file_changed_in_the_bucket_is_refused(s3, on_s3, tmp_path):
    blob = BlobStore(WorkerSettings(home=tmp_path / "bot", **on_s3)).put(b"weights")
    s3.pipe_file(f"{on_s3['files_url']}/{blob.sha256}", b"changed")
    with pytest.raises(Fault, match="damaged"):
        BlobStore(WorkerSettings(home=tmp_path / "worker", **on_s3)).path(blob)


def test_a_wrong_key_is_named(on_s3, tmp_path):
    with pytest.raises(Fault, match="_S3_SECRET"):
        BlobStore(WorkerSettings(home=tmp_path, **on_s3 | {"s3_secret": "wrong"})).put(b"weights")


def test_an_unknown_kind_of_store_is_named(tmp_path):
    with pytest.raises(BadInput, match="TVM_REPRO_FILES_URL"):
        BlobStore(WorkerSettings(home=tmp_path, files_url="ftp://store/files"))
