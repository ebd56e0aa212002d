"""Writes repro.py and its regression test, and confirms them with cold runs."""
