"""Fixtures that the tests of the store and of the service share."""

import os
from contextlib import closing, contextmanager

import pytest

from bot.settings import Settings
from bot.store import Store
from tests.fakes.github import FakeGitHub
from tests.harness.postgres import Postgres, find_programs
from tests.harness.stack import Stack


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def bot_settings(request, tmp_path):
    url = request.param == "postgresql" and request.getfixturevalue("postgres").new_database()
    return Settings(
        home=tmp_path / "home",
        database_url=url or None,
        repositories="example/tvm",
        webhook_secret="a secret",
        tvm_git="",
    )


@pytest.fixture
def store(bot_settings):
    with closing(Store(bot_settings)) as store:
        yield store


@pytest.fixture(scope="module")
def serving(request, tmp_path_factory):
    """Makes a Stack, not yet started. With TEST_DATABASE=postgresql each one uses PostgreSQL."""

    wanted = os.environ.get("TEST_DATABASE") == "postgresql"
    server = request.getfixturevalue("postgres") if wanted else None

    @contextmanager
    def make(**settings):
        if server:
            settings.setdefault("database_url", server.new_database())
        with FakeGitHub() as github:
            stack = Stack(github, tmp_path_factory.mktemp("stack"), **settings)
            try:
                yield stack
            finally:
                stack.stop()

    return make
