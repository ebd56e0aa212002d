"""A bot account that is a stranger to the repository, as an Apache project would start with."""

import pytest

from bot.commands import HELP
from bot.github.access import check_commands, check_token
from bot.thread.requests import ROLES_HIDDEN
from tests.harness.reports import nothing_to_run
from workers.errors import Fault


@pytest.fixture(scope="module")
def stack(serving):
    with serving(queues="verdict", maintainers="Listed, other", labels=True) as stack:
        stack.github.own_role = "read"
        stack.start()
        yield stack


def test_listed_people_are_obeyed_in_any_case_and_a_refused_label_holds_up_nothing(stack):
    number = stack.github.open_issue(*nothing_to_run())
    stack.settle(number, seconds=60)
    stack.github.comment(number, "/repro help", "LISTED")
    stack.github.comment(number, "/repro mute", "maintainer")
    assert stack.replies(number) == [HELP, ROLES_HIDDEN]
    assert (stack.investigation(number).muted, stack.github.issue(number).labels) == (False, [])


def test_a_comment_that_was_submitted_too_quickly_is_not_lost(stack):
    stack.github.too_quick = stack.settings.job_attempts
    assert "More information" in stack.comment(stack.github.open_issue(*nothing_to_run())).body


def test_the_checks_say_who_is_obeyed_and_what_to_set(serving):
    with serving() as stack:
        assert check_commands(stack.settings) == "from the triage role or higher"
        stack.github.own_role = "read"
        with pytest.raises(Fault, match=r"no push access to example/tvm.*TVM_REPRO_MAINTAINERS"):
            check_commands(stack.settings)
        stack.options["maintainers"] = "one"
        assert check_commands(stack.settings).startswith("only from one")


def test_the_checks_find_a_token_that_cannot_comment(serving):
    with serving() as stack:
        stack.github.own_role = "read"
        check_token(stack.settings)
        stack.options["github_token"] = stack.github.token = "github_pat_of_the_fake"
        with pytest.raises(Fault, match="classic token with the public_repo scope"):
            check_token(stack.settings)
        stack.github.own_role = "write"
        check_token(stack.settings)


@pytest.mark.parametrize(("options", "public"), [((), "true"), (("--private",), "false")])
def test_an_app_can_be_installed_by_another_organization(serving, options, public):
    with serving() as stack:
        done = stack.run("app-manifest", "https://bot.example", "--organization", "a", *options)
    assert f'"public": {public}' in done.stdout
    assert f"public={public}" in done.stderr
