"""What the benchmarks of minimization share."""
