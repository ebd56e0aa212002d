"""Runs the case on builds, and says what the outcomes prove."""
