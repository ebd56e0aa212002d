"""Makes builds of TVM that differ by one change, and runs a case on them."""
