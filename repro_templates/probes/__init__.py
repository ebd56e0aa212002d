"""Probes see what the script saw, since a script that exits 0 proves nothing.

A Trial names further probes by module. Each has `install(recorder, options)`, and answers
through `recorder.report(name, value)`.
"""
