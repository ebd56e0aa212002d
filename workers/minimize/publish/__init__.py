"""Writes repro.py, and confirms it with cold runs."""
