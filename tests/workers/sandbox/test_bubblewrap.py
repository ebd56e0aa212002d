import pytest

from workers.errors import Fault
from workers.sandbox import bubblewrap, probe_sandbox


@pytest.fixture
def back_end():
    return {}


def test_without_bubblewrap_the_remedy_is_named(settings, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Fault, match="apt install bubblewrap"):
        probe_sandbox(settings)


def test_a_refused_namespace_is_quoted_with_the_remedy(settings, monkeypatch, tmp_path):
    refusing = tmp_path / "bwrap"
    refusing.write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1")
    refusing.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")
    with pytest.raises(Fault, match="uid map: Permission denied") as elsewhere:
        probe_sandbox(settings)
    assert "apparmor" not in str(elsewhere.value).lower()
    (tmp_path / "switch").write_text("1\n")
    with pytest.raises(Fault, match=f"profile bwrap {refusing} .* userns, .*apparmor_parser"):
        probe_sandbox(settings)


def test_no_memory_can_be_held_where_the_watch_would_miss_it(start, output):
    source = """
import os, subprocess
print(subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode)
try: os.memfd_create("hidden")
except OSError as error: print(error.strerror)
"""
    assert output(start(source)).splitlines() == ["1", "Function not implemented"]


def test_a_gpu_worker_may_make_the_memory_files_that_cuda_needs(start, output):
    source = "import os; print(os.memfd_create('cuda') > 2)"
    assert output(start(source, devices=("cuda",))) == "True"


def test_calls_are_refused_by_their_arguments_too(start, output):
    source = """
import ctypes, os, platform, signal, socket
socket.socket(socket.AF_UNIX)
try: socket.socket(socket.AF_VSOCK)
except OSError as error: print(error.strerror)
clone = {"x86_64": 56, "aarch64": 220}[platform.machine()]
if not ctypes.CDLL(None, use_errno=True).syscall(clone, 0x10000000 | signal.SIGCHLD, 0, 0, 0, 0):
    os._exit(0)
print(os.strerror(ctypes.get_errno()))
"""
    assert output(start(source)).splitlines() == ["Operation not permitted"] * 2
