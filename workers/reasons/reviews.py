"""The summary of a review, and of a comparison of two builds."""

from workers.reasons.catalog import Catalog


class Reviewed(Catalog):
    EFFECTS = "{change} {effects}."
    BREAKS = "breaks {cases}"
    FAILS_OWN = "fails {count} of its own tests"
    LEAVES_UNFIXED = "leaves {issues} unfixed"
    MAKES_OWN_PASS = "makes {count} of its own tests pass"
    FIXES = "fixes {cases}"
    HARMLESS = "{change} breaks nothing that was run."
    NOTHING_RUN = "Nothing could be run for {change}."

    WHAT_RAN = "Without it: {without}. With it: {having}. Run: {own} of its own, {nodes}, {stored}."
    WITH_VARIANTS = "{stored}, {variants} of those"
    IDLE_TEST = "⚠️ This new test passes without the change."
    STILL_FAIL = "It says that it fixes these, and they still fail"


class Totals(Catalog):
    """Of a comparison."""

    FOUND = "From {old} to {new}: {regressed} regressed and {fixed} fixed, of {cases} run on both."
    CONFIRMED = "Each difference was confirmed by a second run."
    UNFINISHED = "This comparison is still running, so it may find more."
    SUSPECTS = "unconfirmed suspects: {commits}"
    FOR_SOME = "{commit} (for {count} of them)"
