"""How this machine reaches the web. The environment's own proxy settings are never used."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Network:
    proxy: str | None = field(default=None, repr=False)
    ca_bundle: str | None = None
    """A file of authorities to trust, besides the public ones."""
