"""`make demo`: a real report goes through the real `serve`, and the comment comes back.

Only GitHub is a stand-in.
"""

import sys
import tempfile
import time

from rich.console import Console

from bot.store import JobState
from tests.fakes.github import FakeGitHub
from tests.harness.reports import TOPK, case_links, case_text
from tests.harness.stack import Stack

VERSIONS = "0.25.0,0.26.0,0.27.0.post1"
console = Console(stderr=True, highlight=False, markup=False)


def follow(stack, number):
    """Tell what the bot is doing until it has finished."""
    started, told = time.monotonic(), set()
    while jobs := [job for job in stack.jobs(number) if job.state != JobState.SET_ASIDE]:
        if stack.serve.poll() is not None:
            raise RuntimeError(stack.log.read_text())
        news = [f"{job.kind}: {job.note}" for job in jobs if job.note]
        for comment in stack.github.written_by_bot(number):
            edits = len(comment.history)
            news.append(f"The comment is edited ({edits})." if edits else "The comment is posted.")
        for line in news:
            if line not in told:
                told.add(line)
                console.print(f"{time.monotonic() - started:4.0f} s  {line}", style="dim")
        time.sleep(0.25)


def main():
    title, body = case_text(TOPK)
    with tempfile.TemporaryDirectory() as folder, FakeGitHub() as github:
        console.print("Starting a stand-in for GitHub, and `tvm-repro serve`.")
        with Stack(github, folder, versions=VERSIONS, links=case_links(TOPK)) as stack:
            console.print(f"Filing an issue: {title}")
            console.print(f"The first run installs TVM {VERSIONS}, which takes a few minutes.")
            number = github.open_issue(title, body)
            follow(stack, number)
            console.rule("The comment")
            print(stack.comment(number).body)
            if failed := stack.jobs(number):
                raise RuntimeError(f"The {failed[0].kind} job failed: {failed[0].note}")


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
