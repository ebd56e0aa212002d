"""Measurements, each a ratio taken side by side."""
