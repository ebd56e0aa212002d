"""What a case does without any change. It is remembered, so trying the next edit is quick."""

from workers.matrix import run_matrix
from workers.model.findings import Findings
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.trials.cache import ResultCache
from workers.trials.lab import Lab
from workers.trials.runner import met_a_limit


def remembered_findings(lab: Lab) -> Findings:
    """The first stage's Findings, judged anew from the runs that an earlier call kept."""
    releases = lab.catalog.releases()
    wheels = [Build(version=each.version, wheel=each.wheel) for each in releases if each.wheel]
    kept = ResultCache(lab.settings, "baseline", lab.case.fingerprint(), *wheels)
    record = {key: Observation.model_validate_json(text) for key, text in kept.values.items()}
    findings = run_matrix(lab, record)
    fresh = {key: seen for key, seen in record.items() if key not in kept.values}
    kept.add({key: seen.model_dump_json() for key, seen in fresh.items() if not met_a_limit(seen)})
    return findings
