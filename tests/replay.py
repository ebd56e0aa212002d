"""Judges every case again from its recorded runs, with no TVM, and lists each answer that moved.

A recording holds the Observations that the judge asked for, and the answer that they gave. Reading
the report is part of the replay, so a change to intake shows here too.
"""

import argparse
import json
import re
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from bot.cli.output import as_object
from bot.downloads import Downloader
from bot.intake import read_file
from workers.blobs import BlobStore
from workers.judge.grid.evidence import Conditions
from workers.judge.verdict import decide
from workers.matrix import conditions_of, run_matrix
from workers.model.findings import Findings
from workers.model.observation import Observation
from workers.model.value import Value
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

TESTS = Path(__file__).parent
# The judge reads no printed traceback, and one holds long paths and lines of TVM's source.
PRINTED_FRAME = re.compile(r'(?m)^ *File "[^"\n]*", line \d+.*\n(?: {4,}.*\n)*')

score = sys.modules["score"] = ModuleType("score")
SourceFileLoader("score", str(TESTS / "score")).exec_module(score)


class Recording(Value):
    answer: tuple[str, ...] = ()
    conditions: Conditions
    runs: dict[str, Observation]

    def save(self, file):
        """With one run on each line, so that a diff shows which of them changed."""
        fields = self.model_dump(mode="json", exclude_defaults=True, exclude={"runs"})
        runs = ",\n".join(
            f"{json.dumps(key)}: {seen.model_dump_json(exclude_defaults=True)}"
            for key, seen in sorted(self.runs.items())
        )
        head = "".join(f"{json.dumps(k)}: {json.dumps(v)},\n" for k, v in fields.items())
        file.write_text(f'{{\n{head}"runs": {{\n{runs}\n}}\n}}\n')


class UsedRuns(dict):
    """A record that notes which of its runs the judge looked at."""

    def __init__(self, runs):
        super().__init__(runs)
        self.used = {}

    def __getitem__(self, key):
        self.used[key] = super().__getitem__(key)
        return self.used[key]


def read_case(folder, expected, settings):
    """The Case, with the links, releases and targets that `tests/score` gives the command."""
    links = {url: folder / path for url, path in expected["links"].items() if path}
    downloader = Downloader(BlobStore(settings), links=links, fetch=False)
    case = read_file(folder / "issue.md", downloader)
    targets = expected["targets"] if "by_target" in expected else case.targets
    return case.but(versions=tuple(expected["versions"]), targets=tuple(targets))


def answer_of(findings):
    lines = [f"{findings.verdict} ({findings.rule})"]
    lines += [f"witness: {findings.witness}"] * bool(findings.witness)
    lines += [f"{part.what}: {part.findings.verdict}" for part in findings.parts]
    return (*lines, *(f"{r.version} {r.target}: {r.outcome} ({r.rule})" for r in findings.runs))


def compacted(seen):
    stdout, stderr = (PRINTED_FRAME.sub("", text) for text in (seen.stdout, seen.stderr))
    timings = tuple(float(f"{seconds:.3g}") for seconds in seen.timings)
    return seen.but(stdout=stdout, stderr=stderr, timings=timings)


def record(case, settings, known):
    """Make the runs that the judge asks for, but for those that are already known."""
    with Lab(case, settings) as lab:
        run_matrix(lab, runs := dict(known))
        conditions = conditions_of(lab)
    runs = UsedRuns({key: compacted(seen) for key, seen in runs.items()})
    findings = decide(case, conditions, runs)
    return Recording(answer=answer_of(findings), conditions=conditions, runs=runs.used)


def replay(folder, file, settings, recording_wanted=None):
    """The grade, its detail, and the lines of the answer that differ from the recorded ones."""
    expected = json.loads((folder / "expected.json").read_text())
    case = read_case(folder, expected, settings)
    recording = Recording.model_validate_json(file.read_bytes()) if file.exists() else None
    before = recording.answer if recording else ()
    if recording_wanted:
        known = recording.runs if recording and recording_wanted == "missing" else {}
        (recording := record(case, settings, known)).save(file)
    findings = recording and decide(case, recording.conditions, recording.runs)
    if not isinstance(findings, Findings):
        return score.MISSED, "the judge asks for runs that are not recorded", []
    after = answer_of(findings)
    moved = [f"- {line}" for line in before if line not in after]
    moved += [f"+ {line}" for line in after if before and line not in before]
    got = json.loads(json.dumps(as_object(case, findings)))
    return *score.grade_verdict(score.Trial("", expected, got, folder)), moved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose name contains one of these")
    parser.add_argument(
        "--record",
        choices=["all", "missing"],
        help="first make all runs anew, or only those that the recording lacks; this needs TVM",
    )
    parser.add_argument("--cases", type=Path, default=TESTS / "cases")
    parser.add_argument("--recordings", type=Path, default=TESTS / "recordings")
    options = parser.parse_args()
    folders = sorted(file.parent for file in options.cases.glob("*/expected.json"))
    folders = [f for f in folders if any(name in f.name for name in options.names or [""])]
    right = changed = 0
    with tempfile.TemporaryDirectory() as home:
        settings = WorkerSettings(home=Path(home), tvm_git="")
        for folder in folders:
            file = options.recordings / f"{folder.name}.json"
            grade, detail, moved = replay(folder, file, settings, options.record)
            right += grade == score.RIGHT
            changed += bool(moved)
            if grade != score.RIGHT or moved or options.record:
                print(f"{grade:7}{folder.name}: {detail}", *moved, sep="\n         ", flush=True)
    print(f"replay: {right} of {len(folders)} right, {changed} moved")
    return int(not folders or right < len(folders))


if __name__ == "__main__":
    sys.exit(main())
