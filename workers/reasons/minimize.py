"""Why a case did not shrink, or what to know about its reproduction."""

from workers.reasons.catalog import ReasonCatalog


class Minimizing(ReasonCatalog):
    OWN_LIMIT = (
        "The script sets a resource limit. Which allocation meets it first differs between "
        "machines, so a smaller script could not be relied on."
    )
    SLOWDOWN = "A slowdown is not minimized: a smaller case would time otherwise."
    TOO_DEEP = "The script is nested too deeply to be minimized."
    NOT_AGAIN = "The failure did not show again, so it is too flaky to shrink."
    NOT_PLAIN = "No way was found to make plain Python end in this failure."
    UNCONFIRMED = "No cold run with plain Python confirmed a reproduction."
    TOO_FLAKY = "It fails in {failures} of {attempts} runs, too few to shrink it."
    OUT_OF_TIME = "The time ran out, so a smaller case may exist."
    SMALLER_UNCONFIRMED = "A smaller case was found, but a cold run did not confirm it."
    NO_SMALLER = "No smaller case was found that is sure to show the same bug."
    OUTCOME_VARIES = "Whether it fails varies from run to run, so the script tries {rounds} times."
    VALUES_VARY = "It failed each time, but with other values, so the script tries {rounds} times."
    NO_TEST = "A cold run did not confirm the regression test, so there is none."
    DIFFERS = "On {versions} it does not behave as the reported case does."
    LEAK = "A leak is not shrunk. The script asserts that its memory does not grow."
    RUNAWAY = "The script runs out of memory, and no assertion on its growth could be confirmed."
