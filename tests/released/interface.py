"""Lists the commands with their flags, the settings and the routes, one a line."""

import tempfile
from contextlib import closing

import typer

from bot.cli.app import app
from bot.settings import Settings
from bot.store import Store


def commands(command, path):
    yield f"command {path}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for position in range(len(arguments)):
        yield f"argument {path} {position + 1}"
    for option in (each for each in command.params if each not in arguments):
        yield from (f"flag {path} {flag}" for flag in (*option.opts, *option.secondary_opts))
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def routes(found):
    for route in found:
        if included := getattr(route, "original_router", None):
            yield from routes(included.routes)
        else:
            yield from (f"route {method} {route.path}" for method in route.methods)


def interface(create_app):
    yield from commands(typer.main.get_command(app), "tvm-repro")
    yield from (f"setting TVM_REPRO_{name.upper()}" for name in Settings.model_fields)
    with tempfile.TemporaryDirectory() as home, closing(Store(Settings(home=home))) as store:
        yield from routes(create_app(store, Settings(home=home)).routes)
