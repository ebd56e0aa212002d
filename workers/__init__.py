"""Turns a Case into Findings. Holds no credential and opens no database."""

from repro_templates import moved  # noqa: F401 (keeps released names importable)
