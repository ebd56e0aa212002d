from tests.harness.history import history  # noqa: F401
