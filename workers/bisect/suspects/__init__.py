"""Ranks the commits that runs could not decide."""
