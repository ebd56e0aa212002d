"""The tests that a change adds or edits, run without the change and with it."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from workers.changes.batches import Batches, Ran, not_run, program
from workers.changes.change import Change
from workers.changes.native import ReleasesAround
from workers.changes.reach import changed_names, parse
from workers.history.edits import (
    DoesNotApply,
    Edit,
    Rewrite,
    is_test_code,
    read_texts,
    runnable_files,
)
from workers.history.repository import NoHistory
from workers.judge.effects import may_be_a_misfit
from workers.model.builds import Fit, NamedBuild, Pair, bare
from workers.model.changes import OwnTest, Status
from workers.model.trial import Trial
from workers.reasons.changes import Tests, Unchecked
from workers.stages import Stage
from workers.trials.runner import Runner

MOST_TESTS = 40
_TEST_FILE = re.compile(r".*/(test_[^/:]*|[^/:]*_test)\.py")
_IMPORTED = re.compile(r"^(?:from|import) +\.?(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class OwnResults:
    rows: tuple[OwnTest, ...]
    misfits: bool = False
    """Some test failed in a way that the release may have caused, so another may suit it."""
    late: frozenset[str] = frozenset()
    """The tests that the budget left without a result."""


@dataclass
class OwnTests:
    added: dict[str, bool] = field(default_factory=dict)
    """By pytest's name for each test, whether it is new."""
    files: dict[str, str] = field(default_factory=dict)
    """As the change leaves them, with the conftests and the neighbours that they import."""
    unchecked: list[str] = field(default_factory=list)

    def not_run(self, summary: str) -> tuple[OwnTest, ...]:
        return tuple(self._row(name, not_run(summary), not_run(summary)) for name in self.added)

    def run(self, runner: Runner, pair: Pair) -> OwnResults:
        names = list(self.added)
        (before, after), late = self._on(runner, pair.sides, names)
        rows = tuple(self._row(n, *_trusted(pair, before[n], after[n])) for n in names)
        misfits = not pair.partial and any(_is_misfit(pair, before[n], after[n]) for n in names)
        return OwnResults(rows, misfits, late)

    def run_on_releases(
        self, runner: Runner, around: ReleasesAround, names: list[str]
    ) -> OwnResults:
        """Run them without a native change and, if a release has it, with it."""
        versions = [version for version in (around.without, around.having) if version]
        results, late = self._on(runner, list(map(bare, versions)), names)
        rows = []
        for name in names:
            before = results[0][name] if around.without else not_run(Tests.NO_BUILD_BEFORE())
            after = results[-1][name] if around.having else not_run(Tests.NO_BUILD())
            if after.status == Status.FAILED:
                after = not_run(Tests.MISFIT(version=versions[-1], summary=after.summary))
            if after.status != Status.PASSED and may_be_a_misfit(Fit.UNKNOWN, before):
                before = after = not_run(Tests.MISFIT(version=versions[0], summary=before.summary))
            rows.append(self._row(name, before, after).but(on_releases=True))
        return OwnResults(tuple(rows), late=late)

    def models(self, runner: Runner, pair: Pair) -> list[bytes]:
        """The ONNX models that the tests import."""
        if not any("from_onnx" in text for text in self.files.values()) or runner.budget.used_up:
            return []
        main = program("tested_models", f"main({list(self.added)[:MOST_TESTS]!r})")
        files = {path: text.encode(errors="replace") for path, text in self.files.items()}
        left = runner.observe(pair.having.build, Trial(program=main, files=files)).files
        return [left[name] for name in sorted(left) if name.endswith(".onnx")]

    def _on(
        self, runner: Runner, sides: Sequence[NamedBuild], names: list[str]
    ) -> tuple[list[dict[str, Ran]], frozenset[str]]:
        """Each side's results, and the tests for which there was no time."""
        chosen, seconds = names[:MOST_TESTS], Stage.TRY.seconds(runner.lab.settings)
        files = {path: text.encode(errors="replace") for path, text in self.files.items()}
        batches = Batches(runner, "pytest_batch", lambda _: files, lambda _: seconds)

        def run(side: NamedBuild) -> dict[str, Ran]:
            if chosen:
                runner.lab.progress(f"Running its tests with {side.label}")
            return batches.run(side.build, chosen)

        results = runner.in_parallel(run, sides)
        unrun = dict.fromkeys(names, not_run(Tests.TOO_MANY(count=MOST_TESTS)))
        unrun |= dict.fromkeys(chosen, not_run(Tests.OUT_OF_TIME()))
        late = frozenset(name for name in chosen for ran in results if name not in ran)
        return [unrun | ran for ran in results], late

    def _row(self, name: str, before: Ran, after: Ran) -> OwnTest:
        failed = before.status == Status.FAILED
        return OwnTest(
            name=name,
            before=before.status,
            after=after.status,
            summary=after.summary or ("" if failed else before.summary),
            error_before=before.summary if failed else "",
            added=self.added[name],
        )


def _is_misfit(pair: Pair, before: Ran, after: Ran) -> bool:
    """True if the test may fail only because it was written for another release."""
    never_passed = before.status != Status.PASSED and pair.fit == Fit.OTHER
    return after.status == Status.FAILED and (never_passed or may_be_a_misfit(pair.fit, after))


def _trusted(pair: Pair, before: Ran, after: Ran) -> tuple[Ran, Ran]:
    """The results, without a failure that may not be the change's doing."""
    if pair.partial and after.status == Status.FAILED:
        unknown = not_run(Tests.NEEDS_NATIVE(summary=after.summary))
    elif _is_misfit(pair, before, after):
        unknown = not_run(Tests.MISFIT(version=pair.version, summary=after.summary))
    else:
        return before, after
    return before if before.status == Status.PASSED else unknown, unknown


def own_tests(change: Change, release: str | None) -> OwnTests:
    """`release` is a commit that has the files for a patch that does not say where it starts."""
    paths = filter(_TEST_FILE.fullmatch, filter(is_test_code, change.edits))
    return gather_tests(change, release, paths, edited_tests)


def gather_tests(
    change: Change,
    release: str | None,
    paths: Iterable[str],
    choose: Callable[[list[ast.stmt], list[ast.stmt]], dict[str, bool]],
) -> OwnTests:
    """`choose` picks a file's tests from its statements before the change and after it."""
    tests, repository = OwnTests(), change.repository
    start = change.base or release
    tree = runnable_files(repository, start) if repository and start else {}

    def sides(path: str) -> tuple[str | None, str | None]:
        edit: Edit | None = change.edits.get(path)
        if isinstance(edit, Rewrite):
            return edit.before, edit.after
        blob = tree.get(path)
        before = read_texts(repository, [blob])[blob] if repository and blob else None
        return before, edit.made_to(path, before) if edit else before

    for path in paths:
        try:
            before, after = sides(path)
        except (DoesNotApply, NoHistory):
            tests.unchecked.append(Unchecked.NO_FILE(file=path))
            continue
        if after and (names := choose(parse(before) or [], body := parse(after) or [])):
            tests.added |= {f"{path}::{name}": added for name, added in names.items()}
            tests.files[path] = _without_others(after, body, names)
            for other in _companions(path, after):
                with suppress(DoesNotApply, NoHistory):
                    if (text := sides(other)[1]) is not None:
                        tests.files[other] = text
    return tests


def edited_tests(old: list[ast.stmt], new: list[ast.stmt]) -> dict[str, bool]:
    """Where only a helper was edited, the tests that call it stand for it."""
    before, after = tests_in(old), tests_in(new)
    names = [n for n in after if n not in before or changed_names([before[n]], [after[n]])]
    if not names:
        helpers = set(changed_names(old, new))
        names = [name for name, test in after.items() if helpers & _names_used(test)]
    return {name: name not in before for name in names}


def _without_others(source: str, body: list[ast.stmt], names: Collection[str]) -> str:
    """One decorator of another release's API would keep the whole file from loading."""
    lines, used = source.split("\n"), {name for node in body for name in _names_used(node)}
    others = tests_in(body).keys() - {*names, *used}
    for node in body:
        if isinstance(node, ast.FunctionDef) and node.name in others:
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)]) - 1
            lines[first : node.end_lineno] = [""] * len(lines[first : node.end_lineno])
    return "\n".join(lines)


def tests_in(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    found: dict[str, ast.stmt] = {}
    for node in body:
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            found[node.name] = node
        elif isinstance(node, ast.ClassDef) and node.name.startswith("Test"):
            found |= {f"{node.name}::{name}": test for name, test in tests_in(node.body).items()}
    return found


def _names_used(test: ast.stmt) -> set[str]:
    return {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}


def _companions(path: str, source: str) -> Iterator[str]:
    file = PurePosixPath(path)
    for folder in file.parents[:-2]:
        yield from (str(folder / name) for name in ("conftest.py", "__init__.py"))
    yield from (str(file.with_name(f"{name}.py")) for name in {*_IMPORTED.findall(source)})
