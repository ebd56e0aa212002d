"""Says what a change to TVM fixes and what it breaks, without compiling TVM."""
