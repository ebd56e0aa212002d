"""Writes the regression test of a minimal case, and proves it before it is offered."""

from workers.minimize.regression.proving import with_regression_test

__all__ = ["with_regression_test"]
