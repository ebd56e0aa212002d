"""What a script cannot do, on both back ends. Each try at a limit stops by itself just past it."""

import json
import socket

import pytest

from workers.sandbox.interface import BASE_ENV, WRITABLE


def test_our_variables_files_and_processes_are_out_of_sight(start, output, tmp_path, monkeypatch):
    monkeypatch.setenv("TVM_REPRO_GITHUB_TOKEN", "made-up-secret")
    secret = tmp_path / "key.pem"
    secret.write_text("made-up-secret")
    source = f"""
import glob, json, os
def read(path):
    try: return open(path, errors="replace").read()
    except OSError: return ""
print(json.dumps({{
    "variables": sorted(os.environ),
    "file": os.path.exists({str(secret)!r}),
    "others": [read(path) for path in glob.glob("/proc/[0-9]*/environ")],
    "root": 0 in (os.getuid(), os.getgid()),
    "status": read("/proc/self/status"),
}}))
"""
    seen = json.loads(output(start(source, env={"GIVEN": "1"})))
    for_tvm = {"TOPHUB_LOCATION", "ORT_DISABLE_TELEMETRY", "OPENBLAS_NUM_THREADS"}
    assert set(seen["variables"]) == {*BASE_ENV, *for_tvm, "GIVEN"}
    assert not seen["file"]
    assert len(seen["others"]) <= 5
    assert "made-up-secret" not in "".join(seen["others"])
    assert not seen["root"]
    assert "CapEff:\t0000000000000000" in seen["status"]
    assert "NoNewPrivs:\t1" in seen["status"]


def test_another_jobs_files_are_out_of_sight(start, output):
    paths = [f"{folder}/private" for folder in WRITABLE]
    first = start(f"import os\nfor path in {paths}: open(path, 'w')\nos.write(1, b'!'); input()")
    assert first.receive(60) == b"!"
    assert output(start(f"import os; print(any(map(os.path.exists, {paths})))")) == "False"


def test_only_the_scratch_folders_can_be_written(start, output, environment, tmp_path):
    tmp_path.chmod(0o777)
    source = f"""
import os
points = [line.split()[1] for line in open("/proc/mounts")]
writable = [path for path in points if os.path.isdir(path) and os.access(path, os.W_OK)]
print(*sorted(set(writable) - {{"/dev/mqueue", "/dev/pts"}}))
for folder in "/given", {str(environment.site_packages)!r}:
    try: open(folder + "/planted.txt", "w")
    except OSError as error: print(error.strerror)
"""
    lines = output(start(source, mounts={"/given": tmp_path})).splitlines()
    assert lines == [" ".join(sorted(WRITABLE)), *["Read-only file system"] * 2]


def test_our_loopback_listener_is_out_of_reach(start, output):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"""
import socket
print(socket.socket().connect_ex({listener.getsockname()!r}) != 0)
print("eth0" in dict(socket.if_nameindex()).values())
"""
        assert output(start(source)).split() == ["True", "False"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_forking_ends_at_a_limit_that_each_sandbox_has_to_itself(start):
    source = """
import os, time
for count in range(30):
    try:
        if not os.fork(): time.sleep(120); os._exit(0)
    except BlockingIOError: break
os.write(1, b"%d" % count); input()
"""
    for _ in range(2):
        assert 14 <= int(start(source, processes=20).receive(60)) < 20


def test_memory_is_limited_for_all_processes_together(start):
    source = """
import os, time
for _ in range(3):
    if not os.fork():
        held = b"x" * (120 << 20); time.sleep(20); os._exit(0)
os.write(1, b"%d" % os.waitstatus_to_exitcode(os.wait()[1])); input()
"""
    confined = start(source, memory_mb=300)
    assert confined.receive(60) == b"-9"
    assert confined.exceeded() == "memory"
    assert confined.exceeded() is None


def test_the_limit_is_named_when_it_ends_the_whole_sandbox(start):
    confined = start("import time; held = b'x' * (200 << 20); time.sleep(20)", memory_mb=128)
    assert confined.receive(60) == b""
    assert confined.exceeded() == "memory"


def test_memory_counts_after_the_first_thread_has_ended(start):
    source = """
import ctypes, os, threading, time
def hold():
    time.sleep(0.2); held = b"x" * (200 << 20); time.sleep(20); os._exit(0)
threading.Thread(target=hold).start()
ctypes.CDLL(None).pthread_exit(0)
"""
    confined = start(source, memory_mb=128)
    assert confined.receive(60) == b""
    assert confined.exceeded() == "memory"


def test_reserved_and_shared_memory_counts_for_nothing_more(start, output):
    source = """
import mmap, os, time
reserved = mmap.mmap(-1, 2 << 30, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
shared = b"x" * (120 << 20)
for _ in range(3):
    if not os.fork(): time.sleep(0.5); os._exit(0)
print(*(os.wait()[1] for _ in range(3)))
"""
    assert output(start(source, memory_mb=300)) == "0 0 0"


def test_writing_ends_at_the_disk_limit(start, output):
    source = f"""
for folder in {WRITABLE}:
    try: open(folder + "/fill", "wb").write(bytes(9 << 20))
    except OSError as error: print(error.strerror)
"""
    assert output(start(source, disk_mb=8)).splitlines() == ["No space left on device"] * 3


def test_endless_output_waits_for_its_reader(start):
    confined = start("import os\nfor _ in range(4096): os.write(1, bytes(65536))")
    assert 0 < len(confined.receive(60)) <= 1 << 20
    confined.close()
    assert confined.receive(60) == b""
