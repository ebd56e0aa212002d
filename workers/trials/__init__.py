"""Runs programs on builds of TVM, inside sandboxes."""
