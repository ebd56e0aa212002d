"""Goes once its last importer reads `workers.judge.strict`."""

from workers.judge.strict import ending_error, in_parser, loud_part, particulars, route

__all__ = ["ending_error", "in_parser", "loud_part", "particulars", "route"]
