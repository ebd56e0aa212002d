"""Carries a script across TVM's API renames, to newer releases and to older ones."""

from workers.porting.rewrite import asks_for_the_api, diff, for_releases, port

__all__ = ["asks_for_the_api", "diff", "for_releases", "port"]
