"""The only code that runs inside a sandbox, under any TVM version."""

from repro_templates import moved  # noqa: F401 (keeps released names importable)
