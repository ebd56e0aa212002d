"""Whatever the first release offered still works. `data/` was written by that release."""

import subprocess
import sys
from pathlib import Path

import pytest

from bot.service.web.listener import create_app
from repro_templates.moved import MOVED
from tests.released.interface import interface
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

HERE = Path(__file__).parent


def python(*arguments, interpreter=sys.executable, given=""):
    done = subprocess.run(
        [interpreter, *arguments],
        input=given,
        env={"PYTHONPATH": str(HERE.parents[1])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def broken(*packages, interpreter=sys.executable, names=None):
    given = names or (HERE / "data/names.txt").read_text()
    done = python(HERE / "names.py", "check", *packages, interpreter=interpreter, given=given)
    return done.stdout.splitlines()


def test_functions_classes_and_methods_keep_their_parameters():
    assert broken("bot", "workers") == []


def test_so_do_those_that_run_in_a_sandbox(settings):
    tvm = Environments(settings, Catalog(settings)).ensure("0.26.0")
    assert broken("repro_templates", interpreter=tvm.python) == []


@pytest.mark.parametrize(
    ("was", "complaint"),
    [
        ("workers.errors:Gone", "no attribute 'Gone'"),
        ("workers.errors:is_outage error strict=", "lost strict"),
        ("workers.errors:is_outage error=", "lost its default"),
        ("workers.errors:is_outage", "the new error has no default"),
        ("workers.queue.logs:redact secrets= text", "changed its position"),
    ],
)
def test_the_check_notices_a_break(was, complaint):
    [line] = broken("workers", names=was)
    assert complaint in line


def test_flags_settings_and_routes_remain():
    assert set((HERE / "data/interface.txt").read_text().splitlines()) <= {*interface(create_app)}


@pytest.mark.parametrize(
    ("use", "old"),
    [
        ("import workers.bisect.words as m; m.word", "workers.bisect.words"),
        ("from workers.bisect import words; words.word", "workers.bisect.words"),
        ("from workers.bisect.words import *; word", "workers.bisect.words"),
        ("from workers.bisect.build_free import Hearing", "workers.bisect.build_free.Hearing"),
    ],
)
def test_an_old_name_warns_on_the_line_that_uses_it(use, old):
    assert f"<string>:1: DeprecationWarning: {old} has moved to " in python("-c", use).stderr


def test_an_old_name_is_the_same_object_and_a_wrong_one_is_still_an_error():
    from workers.bisect.build_free import CommitEvidence

    with pytest.deprecated_call():
        from workers.bisect.build_free import Hearing
    assert Hearing is CommitEvidence
    with pytest.raises(ImportError, match="Nothing"):
        from workers.bisect.build_free import Nothing  # noqa: F401


def test_our_own_code_uses_no_old_name():
    ours = "|".join(old.partition(":")[0] for old in MOVED)
    strict = f"import warnings; warnings.filterwarnings('error', {ours!r})"
    walk = "from tests.released.names import public_names as n; [*n('bot'), *n('workers')]"
    python("-c", f"{strict}; {walk}")
