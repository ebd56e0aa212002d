"""Carries a script across TVM's API renames, to newer releases and to older ones."""

from workers.porting.rewrite import diff, port

__all__ = ["diff", "port"]
