"""What is being installed, why something cannot be, and what an operator's wheel is."""

from workers.reasons.catalog import ReasonCatalog


class Installs(ReasonCatalog):
    TVM = "Installing TVM {version}"
    PACKAGES = "Installing {packages}"
    DAMAGED = "Files of {name} in the cache were changed or removed, so it is installed again"
    NEEDS_PYTHON = "TVM {version} needs Python {python}, which uv could neither find nor fetch."
    NO_WHEEL = "`{module}` cannot be installed: no wheel of it fits this TVM's Python and packages."
    OTHER_TORCH = (
        "`{module}` ran without torchvision's compiled operators, such as `nms` and `roi_align`: "
        "the only torchvision on offer, {torchvision}, needs a torch built the same way, and this "
        "torch is {torch}. An operator can put a matching wheel in `TVM_REPRO_FIND_LINKS`."
    )


class Placed(ReasonCatalog):
    BY_COMMIT = "{version} is the operator's `{file}`, numbered by its commit, `{commit}`."
    BY_DATE = (
        "{version} is the operator's `{file}`. Its commit was not found in TVM's history, so it is "
        "numbered by its date, {date}."
    )
    BY_NAME = (
        "{version} is the operator's `{file}`. Its commit is not known, so its place among the "
        "releases rests on its file name."
    )
