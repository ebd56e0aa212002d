import docker
import pytest

from workers.errors import Fault
from workers.sandbox import gpu, open_sandbox, probe_sandbox
from workers.sandbox.engine import LEASE_LABEL, Engine, Lease
from workers.sandbox.interface import Launch
from workers.settings import WorkerSettings
from workers.upkeep import tidy_worker


@pytest.fixture
def settings(engine, tmp_path):
    return WorkerSettings(**engine, home=tmp_path / "home", cache=tmp_path / "cache")


def containers(settings):
    with docker.APIClient(settings.container_url, "auto") as api:
        listed = api.containers(all=True)
        return [
            api.inspect_container(each["Id"])
            for each in listed
            if str(settings.container_cache or settings.cache) in each["Labels"].values()
        ]


def test_only_the_containers_of_a_dead_owner_are_reaped(settings):
    engine = Engine(settings)
    dead = Lease(engine.leases)
    living = open_sandbox(settings).start(Launch(["cat"], {}))
    engine.api.create_container(engine.image(), ["true"], labels=engine.labels(dead))
    dead.end()
    tidy_worker(settings)
    [survivor] = containers(settings)
    assert survivor["Config"]["Labels"][LEASE_LABEL] != dead.folder.name
    assert survivor["HostConfig"]["CpuQuota"] == 200_000
    living.close()
    assert containers(settings) == []
    assert list(engine.leases.iterdir()) == []


def test_a_worker_in_a_container_hands_over_files_through_its_cache(settings, tmp_path):
    settings.cache.mkdir()
    (settings.cache / "kept").write_text("kept ")
    (tmp_path / "private").write_text("copied")
    (tmp_path / "engines-view").symlink_to(settings.cache)
    settings = settings.model_copy(update={"container_cache": tmp_path / "engines-view"})
    mounts = {"/a": settings.cache / "kept", "/b": tmp_path / "private"}
    confined = open_sandbox(settings).start(Launch(["sh", "-c", "echo $(cat /a /b); cat"], mounts))
    assert confined.receive(60) == b"kept copied\n"
    [container] = containers(settings)
    sources = [m["Source"] for m in container["Mounts"] if m["Destination"] in mounts]
    assert [source.startswith(str(settings.container_cache)) for source in sources] == [True] * 2
    confined.close()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"container_url": None}, "needs TVM_REPRO_CONTAINER_URL"),
        ({"container_image": "localhost/absent"}, "no image localhost/absent"),
        ({"container_runtime": "absent"}, "Unknown runtime|ignored TVM_REPRO_CONTAINER_RUNTIME"),
    ],
)
def test_a_wrong_setting_is_named(settings, change, named):
    with pytest.raises(Fault, match=named):
        probe_sandbox(settings.model_copy(update=change))


@pytest.mark.parametrize("dropped", ["Memory", "PidsLimit"])
def test_nothing_runs_on_an_engine_that_drops_a_limit(settings, monkeypatch, dropped):
    """As rootless Podman does on cgroups v1, with no warning."""
    inspect = docker.APIClient.inspect_container

    def without_it(api, name):
        found = inspect(api, name)
        return found | {"HostConfig": found["HostConfig"] | {dropped: 0}}

    monkeypatch.setattr(docker.APIClient, "inspect_container", without_it)
    with pytest.raises(Fault, match="would not limit"):
        probe_sandbox(settings)
    assert containers(settings) == []


def test_an_engine_that_is_not_running_is_named(tmp_path):
    settings = WorkerSettings(sandbox="container", container_url=f"unix://{tmp_path}/none")
    with pytest.raises(Fault, match="Check that it is running"):
        probe_sandbox(settings)


def test_a_gpu_is_either_there_or_missed_aloud(settings, monkeypatch):
    settings = settings.model_copy(update={"devices": ("cuda",)})
    monkeypatch.setattr(gpu, "device_files", list)
    with pytest.raises(Fault, match=r"(?s)did not give it /dev/nvidiactl.*TVM_REPRO_DEVICES"):
        probe_sandbox(settings)
    monkeypatch.setattr(gpu, "device_files", lambda: [f"/dev/null:{gpu.CONTROL}"])
    probe_sandbox(settings)
