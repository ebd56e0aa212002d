"""The one stateful fake GitHub, for every test and the demo."""

from tests.fakes.github.site import FakeGitHub

__all__ = ["FakeGitHub"]
