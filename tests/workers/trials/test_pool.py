"""When a pool starts a server. Its servers here are plain objects, since none runs a trial."""

from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest

from workers.errors import Fault
from workers.trials import pool as pools
from workers.trials.pool import ServerPool


@pytest.fixture
def started():
    return []


@pytest.fixture
def pool(started):
    def start():
        started.append(server := SimpleNamespace(alive=True))
        return server

    return ServerPool(start, cores=2)


def test_a_server_that_is_soon_free_is_waited_for(pool, started, monkeypatch):
    monkeypatch.setattr(pools, "PATIENCE", 600)
    first = pool.take()
    with ThreadPoolExecutor(1) as other:
        second = other.submit(pool.take)
        pool.give_back(first)
    assert second.result() is first and len(started) == 1


def test_a_server_that_stays_busy_gets_company(pool):
    assert pool.take() is not pool.take()


def test_once_every_core_has_a_server_a_busy_one_is_waited_for_longer(pool, started, monkeypatch):
    monkeypatch.setattr(pools, "PATIENCE", 0)
    monkeypatch.setattr(pools, "PATIENCE_WHEN_CROWDED", 600)
    first, _ = pool.take(), pool.take()
    with ThreadPoolExecutor(1) as other:
        third = other.submit(pool.take)
        assert not wait([third], 0.1).done
        pool.give_back(first)
    assert third.result() is first and len(started) == 2


def test_a_dead_server_is_not_handed_out_again(pool):
    (dead := pool.take()).alive = False
    pool.give_back(dead)
    assert pool.take().alive


def test_servers_that_are_starting_or_busy_count_as_prepared(pool, started):
    pool.prepare(2)
    pool.prepare(2)
    taken = [pool.take(), pool.take()]
    pool.prepare(2)
    for server in taken:
        pool.give_back(server)
    assert (len(started), len(pool.drain()), pool.drain()) == (2, 2, [])


def test_a_failure_to_start_reaches_whoever_wants_the_server():
    def start():
        raise Fault("TVM did not start")

    (pool := ServerPool(start, cores=2)).prepare(1)
    for _ in range(2):
        with pytest.raises(Fault, match="did not start"):
            pool.take()
