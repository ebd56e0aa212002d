"""The running bot. A delivery leads to a look, then to intake, to stages, and to posts."""
