"""The fork server: imports TVM once, then runs each trial in a fork of itself."""
