"""Triage of the issues that a repository already has."""
