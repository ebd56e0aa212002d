"""Runs the shipped workflow files on this machine, against the fake GitHub.

Triggers, conditions, permissions, variables and `run:` steps are the files' own. GitHub's actions
are imitated with local folders.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "deploy/actions/workflows"
UNLIMITED_MB = 10**9
_TOKEN = re.compile(r"'[^']*'|&&|\|\||[!=]=|[!(),]|[\w.-]+")
_OPERATORS = {"&&": "and", "||": "or", "!": "not"}


def load(name):
    workflow = yaml.safe_load((FOLDER / name).read_text())
    workflow["on"] = workflow.pop(True)  # YAML reads the word as a boolean.
    return workflow


def evaluate(expression, context):
    """As much of GitHub's expression language as the workflows use."""

    def look_up(path):
        value = context
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def as_python(token):
        is_path = re.fullmatch(r"\w+\.[\w.-]+", token)
        return f"look_up({token!r})" if is_path else _OPERATORS.get(token, token)

    tokens = _TOKEN.findall(expression.removeprefix("${{").removesuffix("}}"))
    functions = {
        "look_up": look_up,
        "contains": lambda text, part: part.lower() in (text or "").lower(),
        "cancelled": lambda: False,
    }
    return eval(" ".join(map(as_python, tokens)), functions)


def expand(value, context):
    return re.sub(r"\${{.*?}}", lambda found: str(evaluate(found[0], context)), str(value))


def _applies(item, context, after_failure):
    condition = item.get("if", "'always'")
    return evaluate(condition, context) and (not after_failure or "cancelled()" in condition)


class Runner:
    """With `install`, each job really installs the bot, and keeps its cache only through GitHub's.

    Otherwise the jobs use this checkout's environment and the cache of this machine.
    """

    def __init__(self, site, folder, *, install=False, **settings):
        self.site, self.folder, self._install = site, folder, install
        self.settings = {"tvm_git": "", "fetch": "false", "write_seconds": 0} | settings
        if not install:  # The workflow's cap must not evict anything from this machine's cache.
            self.settings["cache_mb"] = UNLIMITED_MB
        self.summary = self.log = ""
        self.after_job = lambda name, *folders: None
        self.step_seconds = []
        self._run_ids = itertools.count(1)

    def deliver(self):
        """Run what the next event starts. Returns the result of each job of the last workflow."""
        return self.fire(*self.site.hooks.pop(0))

    def fire(self, event, payload):
        results = {}
        for workflow in map(load, sorted(file.name for file in FOLDER.glob("*.yml"))):
            if _starts(workflow, event, payload):
                results = self._workflow(workflow, event, payload)
                if event == "pull_request" and "success" in results.values():
                    return self.fire("workflow_run", _completed(workflow, payload))
        return results

    def _workflow(self, workflow, event, payload):
        run_id = next(self._run_ids)
        self.artifacts = self.folder / f"artifacts-{run_id}"
        github = {"event_name": event, "event": payload, "repository": self.site.repository}
        context = {"github": github | {"run_id": run_id, "sha": "0" * 40}, "needs": {}}
        context["env"] = {k: expand(v, context) for k, v in workflow.get("env", {}).items()}
        results = {}
        for name, job in workflow["jobs"].items():
            unmet = results.get(job.get("needs"), "success") != "success"
            results[name] = "skipped"
            if _applies(job, context, unmet):
                token = self.site.job_token(job.get("permissions", workflow["permissions"]))
                context["github"]["token"] = token
                results[name] = self._job(name, job, context, self.folder / f"{run_id}-{name}")
            context["needs"][name] = {"result": results[name]}
        return results

    def _job(self, name, job, context, home):
        (home / "temp").mkdir(parents=True)
        context = context | {"runner": {"temp": home / "temp"}, "steps": {}}
        (home / "event.json").write_text(json.dumps(context["github"]["event"]))
        for file in ("path", "summary"):
            (home / file).touch()
        failed = False
        for step in job["steps"]:
            if _applies(step, context, failed):
                (home / "output").write_text("")
                started = time.monotonic()
                passed = (self._action if "uses" in step else self._script)(step, context, home)
                self.step_seconds.append((step.get("name"), time.monotonic() - started))
                failed |= not passed and not step.get("continue-on-error")
                outputs = (line.split("=", 1) for line in (home / "output").read_text().split())
                context["steps"][step.get("id")] = {"outputs": dict(outputs)}
        self.summary = (home / "summary").read_text() or self.summary
        self.after_job(name, home, self._cache)
        shutil.rmtree(home)
        shutil.rmtree(self._cache, ignore_errors=True)  # The next job gets a new machine.
        return "failure" if failed else "success"

    def _script(self, step, context, home):
        if "/install.sh" in step["run"] and not self._install:
            (home / "path").write_text(str(Path(sys.executable).parent))
            return True
        github = context["github"]
        env = {name: value for name, value in os.environ.items() if not _is_setting(name)}
        env |= context["env"] | {k: expand(v, context) for k, v in step.get("env", {}).items()}
        env |= {f"TVM_REPRO_{name.upper()}": str(value) for name, value in self.settings.items()}
        env |= {
            "PATH": ":".join([*(home / "path").read_text().split(), env["PATH"]]),
            "TVM_REPRO_HOME": home / "state",
            "RUNNER_TEMP": home / "temp",
            "GITHUB_API_URL": self.site.url,
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_REPOSITORY": github["repository"],
            "GITHUB_RUN_ID": str(github["run_id"]),
            "GITHUB_EVENT_NAME": github["event_name"],
            "GITHUB_EVENT_PATH": home / "event.json",
            "GITHUB_STEP_SUMMARY": home / "summary",
            "GITHUB_OUTPUT": home / "output",
            "GITHUB_PATH": home / "path",
        }
        if self._install:
            env |= {"TVM_REPRO_CACHE": self._cache, "UV_CACHE_DIR": home / "uv"}
            env["PIP_NO_CACHE_DIR"] = "1"
        command = ["bash", "-e", "-c", expand(step["run"], context)]
        done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
        self.log += done.stdout + done.stderr
        return done.returncode == 0

    @property
    def _cache(self):
        return self.folder / "cache"

    def _action(self, step, context, home):
        given = {name: expand(value, context) for name, value in step["with"].items()}
        match step["uses"].partition("@")[0].removeprefix("actions/"):
            case "checkout":
                (home / given["path"]).symlink_to(ROOT)
            case "upload-artifact":
                if Path(given["path"]).exists():
                    shutil.copytree(given["path"], self.artifacts / given["name"])
            case "download-artifact":
                if not (self.artifacts / given["name"]).exists():
                    return False
                shutil.copytree(self.artifacts / given["name"], given["path"])
            case "cache/restore":
                exact = self.folder / f"{given['key']}.tar.zst"
                hit = exact.exists() or not self._install  # This machine's cache is full already.
                (home / "output").write_text(f"cache-hit={str(hit).lower()}")
                for archive in self.folder.glob(f"{given.get('restore-keys', '?')}*.tar.zst"):
                    self._tar("--extract", archive)
            case "cache/save":
                self._tar("--create", self.folder / f"{given['key']}.tar.zst", self._cache.name)
            case unknown:
                raise NotImplementedError(unknown)
        return True

    def _tar(self, mode, archive, *names):
        options = ["--posix", "--zstd", "--file", archive, "--directory", self.folder]
        subprocess.run(["tar", mode, *options, *names], check=True)


def _is_setting(name):
    return name.startswith(("TVM_REPRO_", "GITHUB_")) and name != "TVM_REPRO_CACHE"


def _starts(workflow, event, payload):
    if event not in workflow["on"]:
        return False
    trigger = workflow["on"][event]
    if not isinstance(trigger, dict):
        return True
    named = "workflows" not in trigger or payload["workflow_run"]["name"] in trigger["workflows"]
    return named and payload["action"] in trigger["types"]


def _completed(workflow, payload):
    """As for a fork, it names no pull request."""
    pull = payload["pull_request"]
    run = {
        "name": workflow["name"],
        "event": "pull_request",
        "conclusion": "success",
        "head_sha": pull["head"]["sha"],
        "head_branch": pull["head"]["ref"],
        "head_repository": {"full_name": f"{pull['user']['login']}/tvm"},
        "pull_requests": [],
    }
    return {"action": "completed", "workflow_run": run}
