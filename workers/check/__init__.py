"""Checks every node of a model, to list all that keeps it from running. See docs/check.md."""
