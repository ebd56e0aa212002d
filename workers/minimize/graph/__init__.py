"""Reduces models, of which it sees only the outline that a sandbox sends."""
