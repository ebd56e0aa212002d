"""How the list of investigations scales: whole requests, on a small store and on a large one."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from fastapi import FastAPI
from httpx import ASGITransport, AsyncClient

from bot.github.values import Issue, Repository
from bot.pages import router
from bot.settings import Settings
from bot.store import Store, investigations
from workers.blobs import BlobStore
from workers.model.findings import Culprit, Findings, Run, Verdict
from workers.model.judgement import Outcome

SMALL = 100
ALLOWED = 2
# A page of each of these is equally full on both stores, so only the store's size differs.
LISTS = ("/", "/?before=60", "/?verdict=fixed", "/?version=0.25.0&target=llvm", "/?q=import")
NO_MATCH = ("/?pass=Absent", "/?q=absent")


def findings_for(number: int) -> Findings:
    fixed = number % 2 == 0
    log = "  File frontend.py, line 1, in convert\n" * 50
    runs = (
        Run(version="0.25.0", target="llvm", outcome=Outcome.REPRODUCED, log=log),
        Run(
            version="0.26.0",
            target="llvm",
            outcome=Outcome.PASSED if fixed else Outcome.REPRODUCED,
            log=log,
        ),
    )
    return Findings(
        verdict=Verdict.FIXED if fixed else Verdict.PRESENT,
        runs=runs,
        boundary=("0.25.0", "0.26.0") if fixed else None,
        culprit=Culprit(pass_name=f"Pass{number % 20}", version="0.25.0", evidence=""),
    )


def site(home: Path, size: int) -> AsyncClient:
    settings = Settings(home=home, database_url=None, pages_token=None)
    store = Store(settings)
    store.note_repository(Repository(id=1, name="example/tvm", private=False))
    with store.write() as session:
        for number in range(1, size + 1):
            title = f"[Bug] Model {number} fails to import with a dtype error"
            issue = Issue(repository_id=1, repository="example/tvm", number=number, title=title)
            row = investigations.track(session, issue)
            investigations.conclude(session, row, findings_for(number), ())
    app = FastAPI()
    app.include_router(router(store, BlobStore(settings), settings))
    return AsyncClient(transport=ASGITransport(app), base_url="http://127.0.0.1")


async def milliseconds(client: AsyncClient, path: str) -> float:
    start = time.perf_counter()
    (await client.get(path)).raise_for_status()
    return (time.perf_counter() - start) * 1000


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=50)
    args = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        small, large = site(Path(folder, "small"), SMALL), site(Path(folder, "large"), args.size)
        print(f"{f'median of {args.repeats}':32}{SMALL:>10}{args.size:>10}   ratio")
        for path in (*LISTS, *NO_MATCH):
            # Taking turns spreads the machine's noise over both.
            pairs = [
                (await milliseconds(small, path), await milliseconds(large, path))
                for _ in range(args.repeats)
            ]
            few, many = map(statistics.median, zip(*pairs, strict=True))
            ratios.append(many / few)
            print(f"{path:32}{few:7.1f} ms{many:7.1f} ms{many / few:8.2f}")
    return int(max(ratios) > ALLOWED)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
