"""The judge decides what runs prove. It is pure: it starts nothing and reads no file.

`rules.py` gives one Observation its outcome, and `verdict.py` gives a report its verdict.
"""

from workers.judge.rules import judge

__all__ = ["judge"]
