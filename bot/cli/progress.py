"""Live progress, on standard error so that standard output holds the result alone."""

import sys
import time

from bot.comment.text import line


class Progress:
    def __init__(self) -> None:
        self._start = time.monotonic()

    def __call__(self, text: str) -> None:
        entry = f"{time.monotonic() - self._start:6.1f} s  {line(text, 200)}"
        # One write, since several threads report at once.
        sys.stderr.write(f"\x1b[2m{entry}\x1b[0m\n" if sys.stderr.isatty() else f"{entry}\n")
