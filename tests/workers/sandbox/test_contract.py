"""What the Lab relies on, on both back ends."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from workers.errors import Fault
from workers.sandbox import open_sandbox
from workers.sandbox.interface import Launch
from workers.settings import WorkerSettings

ECHO = "import os\nwhile data := os.read(0, 65536): os.write(1, data)"


def running(mark):
    lines = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return any(mark in " ".join(line) for line in lines)


def ends(mark):
    deadline = time.monotonic() + 60
    while running(mark) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not running(mark)


def test_megabytes_of_any_bytes_pass_both_ways(start):
    confined = start("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read(3_000_000))")
    sent = os.urandom(3_000_000)
    confined.send(sent)
    assert b"".join(iter(lambda: confined.receive(60), b"")) == sent


def test_silence_is_a_timeout_and_the_sandbox_goes_on(start):
    confined = start(ECHO)
    with pytest.raises(TimeoutError):
        confined.receive(0.05)
    confined.send(b"!")
    assert confined.receive(60) == b"!"
    assert confined.exceeded() is None


def test_only_the_end_of_standard_error_is_kept(start):
    confined = start("import sys; sys.stderr.write('x' * 5_000_000 + 'last words')")
    assert confined.receive(60) == b""
    assert confined.errors().endswith("last words")
    assert len(confined.errors()) < 100_000


def test_it_outlives_the_thread_that_started_it(start):
    with ThreadPoolExecutor(1) as thread:
        confined = thread.submit(start, ECHO).result()
    with pytest.raises(TimeoutError):
        confined.receive(0.3)
    confined.send(b"!")
    assert confined.receive(60) == b"!"


def test_closing_wakes_a_reader_and_kills_even_a_daemon(start):
    mark = uuid.uuid4().hex
    confined = start(
        f"import os, time  # {mark}\n"
        "if not os.fork(): os.setsid(); os.write(1, b'!')\n"
        "time.sleep(300)"
    )
    assert confined.receive(60) == b"!"
    assert running(mark)
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(confined.receive, 60)
        confined.close()
        assert reading.result() == b""
    confined.close()
    assert ends(mark)
    with pytest.raises(OSError):
        confined.send(b"anyone there?")


def test_it_dies_with_a_killed_owner(back_end):
    mark = f"300.{uuid.uuid4().int % 10**12}"
    owner_source = f"""
import sys
from workers.sandbox import open_sandbox
from workers.sandbox.interface import Launch
from workers.settings import WorkerSettings
launch = Launch(["sh", "-c", "echo; exec sleep " + input()], {{}})
open_sandbox(WorkerSettings(**{back_end!r})).start(launch).receive(60)
print("started", flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", owner_source], **pipes) as owner:
        print(mark, file=owner.stdin, flush=True)
        assert owner.stdout.readline() == "started\n"
        assert running(mark)
        owner.kill()
    assert ends(mark)


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler is installed")
def test_tvm_builds_links_and_runs_within_a_small_memory_limit(start, output):
    source = """
import numpy as np, onnxruntime, tvm
from tvm import te
a = te.placeholder((2,), "float32")
b = te.compute((2,), lambda i: a[i] + 1)
tvm.compile(te.create_prim_func([a, b]), target="llvm").export_library("add.so")
data = tvm.runtime.tensor(np.ones(2, "float32"))
tvm.runtime.load_module("./add.so")["main"](data, data)
print(data.numpy())
"""
    assert output(start(source, memory_mb=768)) == "[2. 2.]"


def test_a_missing_mount_is_our_fault(back_end, tmp_path):
    with pytest.raises(Fault, match="gone is missing"):
        open_sandbox(WorkerSettings(**back_end)).start(Launch(["true"], {"/x": tmp_path / "gone"}))
