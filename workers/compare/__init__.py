"""Compares two builds of TVM over many cases, and investigates what differs."""
