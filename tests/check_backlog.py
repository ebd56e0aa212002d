"""Check `backlog` over every case, served by the fake GitHub, against the known verdicts."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.fakes.github import FakeGitHub

CASES = Path(__file__).parents[1] / "tests/cases"


def backlog(cases: list[Path], versions: str, links: dict[str, str]) -> dict[Path, str]:
    with FakeGitHub() as github, tempfile.TemporaryDirectory() as folder:
        numbered = {}
        for case in cases:
            title, _, body = (case / "issue.md").read_bytes().decode().partition("\n")
            numbered[github.open_issue(title.removeprefix("# ").strip(), body)] = case
        settings = {
            "HOME": folder,
            "GITHUB_API_URL": github.url,
            "GITHUB_TOKEN": github.token,
            "LINKS": json.dumps(links),
            "FETCH": "false",
            "TVM_GIT": "",
        }
        command = str(Path(sys.executable).with_name("tvm-repro"))
        subprocess.run(
            [command, "backlog", github.repository, "--versions", versions, "--out", folder],
            env=os.environ | {f"TVM_REPRO_{name}": value for name, value in settings.items()},
        )
        with Path(folder, "backlog.csv").open(newline="") as file:
            return {numbered[int(row["number"])]: row["verdict"] for row in csv.DictReader(file)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose name contains one of these")
    names = parser.parse_args().names or [""]
    expected = {
        file.parent: json.loads(file.read_text())
        for file in sorted(CASES.glob("*/expected.json"))
        if any(name in file.parent.name for name in names)
    }
    # A verdict is known for certain versions, so the cases that share them share a backlog.
    groups, links = defaultdict(list), {}
    for case, answers in expected.items():
        groups[",".join(answers["versions"])].append(case)
        links |= {url: str(case / path) for url, path in answers["links"].items() if path}
    right = 0
    for versions, cases in groups.items():
        for case, verdict in backlog(cases, versions, links).items():
            accepted = [expected[case]["verdict"], *expected[case].get("also_accept", [])]
            right += verdict in accepted
            note = "" if verdict in accepted else f", NOT {accepted[0]}"
            print(f"{case.name}: {verdict}{note}", flush=True)
    print(f"{right} of {len(expected)} verdicts are the known ones")
    return int(right < len(expected))


if __name__ == "__main__":
    sys.exit(main())
