"""Reads a git repository. Nothing in it is checked out or run."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from workers.reasons.bisect import History

READ_SECONDS = 120


class NoHistory(Exception):
    """History cannot answer."""

    @property
    def reason(self) -> str:
        """Typed, which `str(error)` is not."""
        reason: str = self.args[0]
        return reason


def git(
    *arguments: str, stdin: bytes = b"", seconds: float = READ_SECONDS, fine: range = range(1)
) -> bytes:
    """Raises NoHistory with git's own complaint, unless its exit status is `fine`."""
    try:
        done = subprocess.run(
            ["git", "-c", "core.quotePath=false", *arguments],
            input=stdin,
            capture_output=True,
            timeout=seconds,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
        )
    except FileNotFoundError:
        raise NoHistory(History.NO_GIT()) from None
    except subprocess.TimeoutExpired:
        raise NoHistory(History.GIT_SILENT(seconds=seconds)) from None
    if done.returncode not in fine:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise NoHistory(
            History.GIT_FAILED(complaint=complaint.rstrip(".") or f"exit {done.returncode}")
        )
    return done.stdout


class GitRepository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, *arguments: str) -> str:
        return git(f"--git-dir={self.folder}", *arguments).decode(errors="replace")

    def _read_or_none(self, *arguments: str) -> str | None:
        try:
            return self.read(*arguments).strip()
        except NoHistory:
            return None

    def resolve(self, ref: str) -> str | None:
        """The commit that a full ref name or an abbreviated hash names."""
        return self._read_or_none("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def merge_base(self, one: str, *others: str) -> str | None:
        """The newest commit of `one` that any of the others has too."""
        return self._read_or_none("merge-base", one, *others)

    def holds(self, tip: str, commit: str) -> bool:
        """True if the commit is in the history of `tip`."""
        return self.merge_base(tip, commit) == commit

    def main(self) -> str:
        """The tip of main. In a working clone the remote's may be ahead of the local one."""
        tips = self.read(
            "for-each-ref", "--sort=-committerdate", "--format=%(objectname)",
            "refs/heads/main", "refs/remotes/origin/main", "refs/remotes/upstream/main",
        ).split()  # fmt: skip
        if not tips:
            raise NoHistory(History.NO_MAIN())
        return tips[0]

    def subjects(self, *revisions: str) -> dict[str, str]:
        """Subject by commit, oldest first."""
        lines = self.read(
            "rev-list", "--reverse", "--no-commit-header", "--format=%H %s", *revisions
        )
        return {line[:40]: line[41:] for line in lines.split("\n") if line}

    def changed(self, before: str, after: str) -> dict[str, tuple[str, str]]:
        """Each changed path, with its blob on each side. That is "" where it is no regular file."""
        fields = self.read("diff-tree", "-r", "-z", before, after).split("\0")[:-1]
        changed = {}
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, _ = about.removeprefix(":").split()
            changed[path] = (old if _is_file(old_mode) else "", new if _is_file(new_mode) else "")
        return changed

    def mentioning(self, commit: str, pattern: str, folder: str) -> list[str]:
        """The files that match an extended regular expression."""
        found = self._read_or_none("grep", "--no-color", "-lE", "-e", pattern, commit, "--", folder)
        return [line.partition(":")[2] for line in (found or "").splitlines()]

    def files(self, commit: str, *folders: str) -> dict[str, str]:
        """The blob of each regular file under these folders."""
        listing = self.read("ls-tree", "-r", "-z", commit, "--", *folders).split("\0")[:-1]
        entries = (entry.partition("\t") for entry in listing)
        return {path: about.split()[2] for about, _, path in entries if _is_file(about)}

    def sizes(self, blobs: Iterable[str]) -> list[int]:
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        check = "--batch-check=%(objectsize)"
        lines = git(f"--git-dir={self.folder}", "cat-file", check, stdin=request).splitlines()
        return [int(line) for line in lines if line.isdigit()]

    def texts(self, blobs: Iterable[str]) -> dict[str, str]:
        wanted = list(dict.fromkeys(blobs))
        request = "".join(f"{blob}\n" for blob in wanted).encode()
        data = git(f"--git-dir={self.folder}", "cat-file", "--batch", stdin=request)
        texts, position = {}, 0
        for blob in wanted:
            start = data.index(b"\n", position) + 1
            size = data[position:start].split()[-1]
            if not size.isdigit():
                raise NoHistory(History.NO_OBJECT(blob=blob[:10]))
            texts[blob] = data[start : start + int(size)].decode(errors="replace")
            position = start + int(size) + 1
        return texts


def _is_file(mode: str) -> bool:
    """False for a link, a submodule or nothing at all."""
    return mode.startswith("100")
