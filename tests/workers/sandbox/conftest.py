import os

import pytest

from benchmarks.dockerd import docker_can_start, docker_engine
from benchmarks.podman import podman_engine, podman_is_installed
from workers.errors import Fault
from workers.sandbox import open_sandbox, probe_sandbox
from workers.sandbox.interface import Launch
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments


@pytest.fixture(scope="session")
def docker():
    if not docker_can_start():
        pytest.skip("starting Docker's engine needs docker.io and root")
    with docker_engine() as url:
        yield {"sandbox": "container", "container_url": url}


@pytest.fixture(scope="session")
def podman():
    if not podman_is_installed():
        pytest.skip("podman and runc are not installed")
    with podman_engine() as url:
        choice = {"sandbox": "container", "container_url": url}
        if os.geteuid() != 0:
            try:
                probe_sandbox(WorkerSettings(**choice))
            except Fault as fault:
                pytest.skip(f"rootless Podman does not work here: {fault}")
        yield choice


@pytest.fixture(params=["docker", "podman"])
def engine(request):
    """The settings that choose a container engine which the tests started."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["bubblewrap", "docker", "podman"])
def back_end(request):
    return {} if request.param == "bubblewrap" else request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def environment():
    settings = WorkerSettings()
    environments = Environments(settings, Catalog(settings))
    yield environments.ensure("0.26.0")


@pytest.fixture
def start(back_end, environment):
    """Start Python source in a sandbox, under these settings."""
    started = []

    def start(source, *, mounts=None, env=None, **limits):
        launch = Launch(
            [str(environment.python), "-u", "-c", source],
            {**environment.mounts, **(mounts or {})},
            {**environment.env, **(env or {})},
        )
        started.append(open_sandbox(WorkerSettings(**back_end, **limits)).start(launch))
        return started[-1]

    yield start
    for confined in started:
        confined.close()


@pytest.fixture(scope="session")
def output():
    def output(confined):
        """All that it prints until it ends, and then its errors."""
        printed = b"".join(iter(lambda: confined.receive(120), b""))
        return (printed.decode() + confined.errors()).strip()

    return output
