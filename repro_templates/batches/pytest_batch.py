"""Runs tests of TVM's own suite, each named as `file::function` or `file::Class::function`."""

from collections import Counter
from typing import Any

import pytest

from repro_templates.batches.results import FAILED, NOT_RUN, PASSED, STARTED, tell
from repro_templates.probes.devices import NoDevice


class _Watcher:
    """A test passes if some set of its parameters does, and none fails."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.left: Counter[str] = Counter()
        self.seen: dict[str, tuple[str, BaseException | None, str]] = {}

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            error = call.excinfo.value
            for name in self.in_file(node.nodeid):
                tell(name, FAILED, error.__cause__ or error)

    def pytest_collectreport(self, report: Any) -> None:
        for name in self.in_file(report.nodeid) if report.skipped else ():
            tell(name, NOT_RUN, detail=report.longrepr[-1])

    def in_file(self, file: str) -> list[str]:
        return [name for name in self.names if name.startswith(f"{file}::")]

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if _name(item) in self.names]
        self.left.update(map(_name, items))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        tell(nodeid.partition("[")[0], STARTED)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
        report, name = (yield), _name(item)
        error = call.excinfo.value if call.excinfo else None
        status = self.seen.get(name, (NOT_RUN,))[0]
        unable = report.skipped or isinstance(error, NoDevice | pytest.FixtureLookupError)
        if unable and status == NOT_RUN:
            self.seen[name] = (NOT_RUN, None, f"{type(error).__name__}: {error}")
        elif report.failed and not unable and status != FAILED:
            self.seen[name] = (FAILED, error, "")
        elif report.passed and call.when == "call" and status != FAILED:
            self.seen[name] = (PASSED, None, "")
        if call.when == "teardown":
            self.left[name] -= 1
            if not self.left[name]:
                tell(name, *self.seen[name])
        return report


def _name(item: Any) -> str:
    return str(item.nodeid).partition("[")[0]


def main(names: list[str]) -> None:
    files = dict.fromkeys(name.partition("::")[0] for name in names)
    options = ["-q", "-s", "--tb=no", "--rootdir=.", "--continue-on-collection-errors"]
    plugins = ["-p", "no:cacheprovider", "-p", "no:faulthandler"]
    pytest.main([*options, *plugins, *files], plugins=[_Watcher(names)])
