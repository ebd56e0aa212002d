"""The first stage: the Case on every version and target, and the verdict."""

from workers.matrix.survey import run_matrix

__all__ = ["run_matrix"]
