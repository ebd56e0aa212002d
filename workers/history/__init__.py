"""TVM's git history: commits, their diffs, and Python overlays made from them."""
