"""`make compose-trial`: docker-compose.yml on Docker's engine, from a report to its comment.

It follows docs/deploy.md in a copy of the repository, once for each kind of sandbox. The engines,
the images and the network namespace are its own and go when it ends. Only GitHub is a stand-in.
"""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest import mock

from benchmarks.dockerd import docker_engine
from tests.fakes.github import FakeGitHub, server
from tests.harness.reports import FIXED_IN_0_26, script_report
from tests.harness.stack import wait_for

ROOT = Path(__file__).parents[1]
NEEDS = ("dockerd", "docker", "docker-compose", "debootstrap", "slirp4netns", "ip")
GITHUB_HOST = "192.0.2.1"
"""An address of our own namespace, since a container's loopback is not ours."""
CLONE_NEWNET = 0x40000000


def run(*command, **options):
    print("+", *command, file=sys.stderr, flush=True)
    return subprocess.run(command, check=True, text=True, **options).stdout


@contextmanager
def own_network():
    """Move to a network namespace of our own, whose way out is a process that stays behind."""
    script = f"read _ && exec slirp4netns --configure --disable-host-loopback {os.getpid()} tap0"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE) as slirp:
        try:
            if ctypes.CDLL(None).unshare(CLONE_NEWNET):
                sys.exit("This needs root.")
            os.write(slirp.stdin.fileno(), b"\n")
            wait_for(lambda: b"default" in subprocess.check_output(["ip", "route"]), 30)
            run("ip", "address", "add", GITHUB_HOST, "dev", "lo")
            yield
        finally:
            slirp.kill()


def fake_github():
    def listen(_, handler):
        return ThreadingHTTPServer((GITHUB_HOST, 0), handler)

    with mock.patch.object(server, "ThreadingHTTPServer", listen):
        github = FakeGitHub()
    github.url = github.url.replace("127.0.0.1", GITHUB_HOST)
    return github


def deploy(github):
    run("deploy/init.sh")
    with Path(".env").open("a") as env:
        run("deploy/local-images.sh", stdout=env)
        print(f"TVM_REPRO_REPOSITORIES={github.repository}", file=env)
        print(f"TVM_REPRO_GITHUB_API_URL={github.url}", file=env)
        print("TVM_REPRO_VERSIONS=0.25.0,0.26.0", "TVM_REPRO_TVM_GIT=", sep="\n", file=env)
        print("WORKERS=1", "TVM_REPRO_WEBHOOK_SECRET=not-for-workers", sep="\n", file=env)
    Path("secrets/github_token").write_text(github.token)
    github.hooks.secret = Path("secrets/webhook_secret").read_text()
    github.hooks.url = "http://127.0.0.1:8000/webhook"
    run("docker-compose", "build")
    run("docker-compose", "up", "--detach", "--wait")


def use_second_engine(url, cache):
    socket = Path(url.removeprefix("unix://"))
    os.chown(cache, 10001, -1)
    Path(cache).chmod(0o755)
    run("sh", "-c", f"docker save localhost/tvm-repro | docker -H {url} load")
    with Path(".env").open("a") as env:
        print("COMPOSE_FILE=docker-compose.yml:deploy/compose.engine.yml", file=env)
        print(f"SANDBOX_SOCKET={socket}", f"SANDBOX_CACHE={cache}", sep="\n", file=env)
        print(f"SANDBOX_GROUP={socket.stat().st_gid}", file=env)
    run("docker-compose", "up", "--detach", "--wait")


def check(github):
    """The worker is well, and a report ends in one comment with the verdict and a small script."""
    worker = ("docker-compose", "exec", "-T", "worker")
    assert "not-for-workers" not in run(*worker, "env", stdout=subprocess.PIPE)
    run(*worker, "tvm-repro", "doctor")
    error = "TypeError: Binary operators must have the same datatype for both operands"
    number = github.open_issue(*script_report(FIXED_IN_0_26, error))
    wait_for(lambda: any("⏳" not in body for body in github.bot_comments(number)), 900)
    [comment] = github.bot_comments(number)
    print(comment, flush=True)
    assert "Fixed in 0.26.0" in comment and "```python" in comment


def main():
    if missing := [program for program in NEEDS if not shutil.which(program)]:
        sys.exit(f"These programs are missing: {', '.join(missing)}.")
    with own_network(), tempfile.TemporaryDirectory() as copy, fake_github() as github:
        shutil.copytree(ROOT, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns(
            ".venv", ".git", ".env", "secrets", "tests"
        ))  # fmt: skip
        os.chdir(copy)
        with (
            tempfile.TemporaryDirectory() as cache,
            docker_engine() as second,
            docker_engine(networks=True) as url,
        ):
            os.environ |= {"DOCKER_HOST": url, "ENGINE": "docker", "DOCKER_BUILDKIT": "0"}
            try:
                deploy(github)
                check(github)
                use_second_engine(second, cache)
                check(github)
            except BaseException:
                subprocess.run(["docker-compose", "logs", "--tail", "30"])
                raise


if __name__ == "__main__":
    main()
