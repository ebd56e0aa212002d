"""What is being installed, and why something cannot be."""

from workers.reasons.catalog import Catalog


class Installs(Catalog):
    TVM = "Installing TVM {version}"
    PACKAGES = "Installing {packages}"
    NO_WHEEL = "`{module}` cannot be installed: no wheel of it fits this TVM's Python and packages."
