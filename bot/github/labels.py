"""The labels that show a verdict."""

from bot.report_parts import STATUSES
from workers.model.findings import Verdict


def label_names(prefix: str) -> dict[str, str]:
    return {each: prefix + each for each in STATUSES if each != Verdict.NOT_A_BUG_REPORT}
