"""`make demo`: a real report goes through the real `serve`, and the comment comes back.

Only GitHub is a stand-in. The commit is looked for in TVM's real history, if that can be had.
"""

import sys
import tempfile
import time

from rich.console import Console

from bot.store import JobState
from tests.fakes.github import FakeGitHub
from tests.harness.reports import TOPK, case_links, case_text
from tests.harness.stack import Stack
from workers.history.clone import open_history
from workers.history.repository import NoHistory
from workers.settings import WorkerSettings

VERSIONS = "0.25.0,0.26.0,0.27.0.post1"
NO_COMMIT = (
    "The README's sample also names the commit that fixed it. This comment cannot, because TVM's "
    "git history is not available here. If you have a clone of TVM, run:\n"
    "    TVM_REPRO_TVM_GIT=path/to/tvm make demo"
)
console = Console(stderr=True, highlight=False, markup=False)


def history():
    """Where `serve` finds TVM's history. Empty if it cannot be had, as without a network."""
    settings = WorkerSettings()
    if settings.tvm_git:
        console.print("Opening TVM's git history. The first run may have to clone it.")
        try:
            open_history(settings)
        except NoHistory:
            console.print("That failed, so no commit will be looked for.")
            return ""
    return settings.tvm_git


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
    tvm_git, links = history(), case_links(TOPK)
    with tempfile.TemporaryDirectory() as folder, FakeGitHub() as github:
        console.print("Starting a stand-in for GitHub, and `tvm-repro serve`.")
        with Stack(github, folder, versions=VERSIONS, links=links, tvm_git=tvm_git) as stack:
            console.print(f"Filing an issue: {title}")
            console.print(f"The first run installs TVM {VERSIONS}, which takes a few minutes.")
            number = github.open_issue(title, body)
            follow(stack, number)
            console.rule("The comment")
            print(stack.comment(number).body)
            if failed := stack.jobs(number):
                raise RuntimeError(f"The {failed[0].kind} job failed: {failed[0].note}")
    if not tvm_git:
        console.rule()
        console.print(NO_COMMIT)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
