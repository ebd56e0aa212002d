"""Faces people: GitHub, intake, the store, the comment, the pages and the command line."""
