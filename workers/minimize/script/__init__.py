"""Reduces Python, TVMScript and Relay text by syntax tree. Nothing here runs the script."""
