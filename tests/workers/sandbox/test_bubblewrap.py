import pytest

from workers.errors import Fault
from workers.sandbox import probe_sandbox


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
    with pytest.raises(Fault, match=r"(?s)uid map: Permission denied.*sysctl"):
        probe_sandbox(settings)


def test_no_memory_can_be_held_where_the_watch_would_miss_it(start, output):
    source = """
import os, subprocess
print(subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode)
try: os.memfd_create("hidden")
except OSError as error: print(error.strerror)
"""
    assert output(start(source)).splitlines() == ["1", "Function not implemented"]
