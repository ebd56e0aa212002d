import os
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from workers.settings import WorkerSettings

hypothesis_settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None)
hypothesis_settings.register_profile(
    "fuzz", max_examples=int(os.environ.get("EXAMPLES", 5000)), deadline=None
)
hypothesis_settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def shared():
    """Find data that may not be committed, or skip the test."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / name
        if not path.exists():
            pytest.skip(f"../shared/{name} is absent")
        return path

    return find


@pytest.fixture
def settings(tmp_path):
    """A home of its own, the shared cache of TVM environments, and no commit search."""
    return WorkerSettings(home=tmp_path / "home", tvm_git="")
