"""Ways to break a running stack while the process `stage` is at work."""

from contextlib import closing, suppress

import psutil
import redis

from tests.harness.stack import is_running, wait_for


def kill_stage(stack, stage):
    stage.kill()


def kill_worker(stack, stage):
    stage.parent().kill()


def kill_redis(stack, stage):
    stack.redis().kill()


def empty_redis(stack, stage):
    with closing(redis.Redis.from_url(stack.broker_url())) as connection:
        connection.flushall()


def kill_listener_and_consumer(stack, stage):
    for process in stack.processes("bot.service"):
        process.kill()


def kill_serve(stack, stage):
    everything = stack.processes()
    stack.serve.kill()
    with suppress(psutil.NoSuchProcess):
        stage.resume()
    wait_for(lambda: not any(map(is_running, everything)), 60)
    stack.start()
