"""Where a slow script spends its time: it is stopped at several moments, as a hang would be."""

from collections import Counter

from workers.culprit.search import running_step
from workers.locate import places
from workers.locate.failing_case import FailingCase
from workers.locate.traces import Native, Origins, read
from workers.model.diagnosis import Location
from workers.reasons.locate import Known

MOMENTS = (0.3, 0.45, 0.6, 0.75)
"""As shares of a whole run. They add up to about two."""
SHORTEST = 0.2
"""Seconds. A shorter run cannot be stopped precisely enough."""


def where_time_goes(case: FailingCase) -> tuple[Location, ...]:
    if case.failing.seconds < SHORTEST:
        return ()
    clues = places.Clues(case.version, Origins(), places.Spectrum())
    probes = {"passes": {}, "native": {"signals": True}}
    hits = Counter[Location]()
    for moment in MOMENTS:
        run = case.run(case.original, probes, seconds=moment * case.failing.seconds)
        if run.observation.ending == "timeout":
            frames, files = places.own_frames(run.observation.stack), read(Native, run).files
            step = (running_step(run) or "").partition(" ")[2]
            found = places.best(places.of_hang(clues, frames, files, step))
            hits.update(place.but(evidence="") for place in found)
    return tuple(
        place.but(evidence=Known.TAKES_THE_TIME(hits=count, samples=len(MOMENTS)))
        for place, count in hits.most_common(3)
        if 2 * count > len(MOMENTS)
    )
