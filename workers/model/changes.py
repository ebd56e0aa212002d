"""What trying, reviewing and comparing changes found."""

from enum import StrEnum

from workers.model.judgement import Outcome


class Effect(StrEnum):
    """Of a change on one case."""

    FIXES = "fixes"
    DOES_NOT_FIX = "does-not-fix"
    CANNOT_TELL = "cannot-tell"
    CHANGES_FAILURE = "changes-failure"
    BREAKS = "breaks"
    STILL_PASSES = "still-passes"

    @property
    def outcome(self) -> Outcome:
        """The answer to the one question that a report asks: is its failure gone?"""
        answers = {Effect.FIXES: Outcome.PASSED, Effect.DOES_NOT_FIX: Outcome.REPRODUCED}
        return answers.get(self, Outcome.INCONCLUSIVE)
