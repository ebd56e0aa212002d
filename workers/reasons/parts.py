"""A report that holds several bugs."""

from workers.reasons.catalog import ReasonCatalog


class Several(ReasonCatalog):
    HEADLINE = "The report holds {count} separate problems. {groups}"
    ABOUT = "{who}, about {names}"
    DUPLICATE = "{name} is likely a duplicate of {issues}."
    DETAILS = "{name}: its runs and evidence"
    GRAPH = "{nodes}{operators}"


class Grouped(ReasonCatalog):
    """The parts that have one status, in the headline. There is an entry for each status."""

    REGRESSION = "A regression that fails on {version}: {names}."
    PRESENT = "Still fails on {version}: {names}."
    UNCONFIRMED = "Not shown to be a fault of TVM: {names}."
    NEEDS_HARDWARE = "Undecided without the device: {names}."
    NEEDS_INFO = "Undecided: {names}."
    OBSOLETE = "Fails on {version}, and newer versions cannot tell: {names}."
    FIXED = "Fixed: {names}."
    NOT_REPRODUCED = "Not reproduced: {names}."
    NOT_A_BUG_REPORT = "A request or a question: {names}."
