"""Which TVM releases there are, and an installed environment for each."""
