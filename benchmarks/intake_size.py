"""Intake of a body ten times the usual size takes at most ten times as long.

The first rows grow real reports. The rest repeat one awkward thing, where a fixed cost is too
small to hide behind, so they are held only to staying linear.
"""

import argparse
import gc
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bot.downloads import Downloader
from bot.intake import Report, parse_report, read_report
from tests.harness.reports import CASES
from workers.blobs import BlobStore
from workers.settings import WorkerSettings

ALLOWED = 10
LINEAR = 20

REPEATED = {
    "one long script": "import tvm\nx = tvm.f(x, 'a.onnx')\n",
    "many pieces": "then\n```python\nx = tvm.f(y)\n```\n",
    "many definitions": "```python\ndef f():\n    return g\n```\n",
    "open brackets": "x = f(\n",
    "open fences": "```a ",
    "quotes": "> > > a\n",
    "comments": "<!-- <pre> ",
    "links": "https://example.org/a.onnx?b ",
    "errors": "TypeError: KeyError: ",
    "one word": "a",
    "a word that once backtracked": "numeric",
    "dotted name": "a.",
    "spaces": " " * 50 + "=",
    "shapes and versions": "input 1x2 tvm 0.21 `a` FuseOps( ",
    "shell": "$ python -c 'a\n",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--size", type=int, default=6500, help="of the repeated bodies")
    options = parser.parse_args()
    reports = [parse_report(path.read_text("utf-8")) for path in sorted(CASES.glob("*/issue.md"))]
    with tempfile.TemporaryDirectory() as home:
        downloader = Downloader(BlobStore(WorkerSettings(home=Path(home))), fetch=False)

        def seconds(batch: list[Report]) -> float:
            times = []
            for _ in range(options.repeats):
                gc.collect()
                start = time.process_time()
                for report in batch:
                    read_report(report, downloader)
                times.append(time.process_time() - start)
            return min(times) / len(batch)

        def holds(name: str, grown: Callable[[int], list[Report]], allowed: int) -> bool:
            usual, large = seconds(grown(1)), seconds(grown(10))
            print(f"{name:22}{usual * 1e3:8.1f} ms{large * 1e3:8.1f} ms{large / usual:6.1f}x")
            return large <= allowed * usual

        def real(times: int) -> list[Report]:
            return [Report(r.title, "\n\n".join([r.body] * times)) for r in reports]

        def repeated(text: str) -> Callable[[int], list[Report]]:
            return lambda times: [Report("[Bug]", text * (options.size // len(text)) * times)]

        results = [holds(f"{len(reports)} reports", real, ALLOWED)]
        results += [holds(name, repeated(text), LINEAR) for name, text in REPEATED.items()]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
