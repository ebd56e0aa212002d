"""Faces people: GitHub, intake, the store, the comment, the pages and the command line."""

from repro_templates import moved  # noqa: F401 (keeps released names importable)
