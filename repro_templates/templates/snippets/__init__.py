"""Code that templates share. It is pasted into them, since a reproduction must run alone."""
