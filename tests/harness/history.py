"""A real git history, made by the test."""

import subprocess

import pytest


class History:
    def __init__(self, folder):
        self.folder = folder
        self.count = 0
        folder.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        unsigned = ["-c", "commit.gpgSign=false", "-c", "tag.gpgSign=false"]
        command = ["git", *who, *unsigned, *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True).strip()

    def commit(self, subject, files):
        """A file's value is its text, None to delete it, or a pair to replace one by the other."""
        for name, edit in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if edit is None:
                path.unlink()
            elif isinstance(edit, str):
                path.write_text(edit)
            else:
                assert edit[0] in path.read_text()
                path.write_text(path.read_text().replace(*edit))
        self.count += 1
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", f"{subject} (#{self.count})")
        return self.git("rev-parse", "HEAD")

    def pull_request(self, number, files, start="main"):
        self.git("checkout", "--quiet", "--detach", start)
        head = self.commit("Work in progress", files)
        self.git("update-ref", f"refs/pull/{number}/head", head)
        self.git("checkout", "--quiet", "main")
        return head


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "tvm")
