"""The commands, flags, settings and routes of the first release are all still there."""

from pathlib import Path

from bot.service.web.listener import create_app
from tests.released.interface import interface

RELEASED = Path(__file__).with_name("data") / "interface.txt"


def test_flags_settings_and_routes_remain():
    assert set(RELEASED.read_text().splitlines()) <= {*interface(create_app)}
