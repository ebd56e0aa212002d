import re
from pathlib import Path

from workers.settings import WorkerSettings

COMPOSE = (Path(__file__).parents[1] / "docker-compose.yml").read_text()


def block(heading):
    return re.search(rf"^( *){heading}:.*\n((?:\1 .*\n)+)", COMPOSE, re.MULTILINE)[2]


def test_workers_are_given_their_own_settings_and_no_others():
    workers = "".join(
        map(block, ("x-part", "x-broker", "x-worker-settings", "worker", "gpu-worker"))
    )
    assert "env_file" not in workers and "secrets" not in workers
    given = {name.lower() for name in re.findall(r"TVM_REPRO_(\w+):", workers)}
    assert given == WorkerSettings.model_fields.keys() - {"home", "cache"}  # The image sets those.
