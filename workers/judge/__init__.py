"""The one judge: does an Observation show the failure that we are looking for?"""

from workers.judge.decision import judge

__all__ = ["judge"]
