"""Turns a Case into Findings. Holds no credential and opens no database."""
