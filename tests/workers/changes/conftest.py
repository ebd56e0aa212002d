from tests.harness.history import history  # noqa: F401
from tests.workers.bisect.conftest import toy  # noqa: F401
