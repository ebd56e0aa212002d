"""A bot account that is a stranger to the repository, as an Apache project would start with."""

import pytest

from bot.commands import HELP
from bot.github.access import check_commands, check_labels, check_token
from bot.github.labels import label_names
from bot.thread.requests import ROLES_HIDDEN
from tests.harness.in_process import Bot
from tests.harness.reports import nothing_to_run
from workers.errors import Fault


def test_listed_people_are_obeyed_in_any_case_and_a_refused_label_holds_up_nothing(site, tmp_path):
    site.own_role = "read"
    bot = Bot(site, tmp_path, maintainers="Listed, other", labels=True)
    number = bot.reports(*nothing_to_run())
    bot.hears(site.comment, number, "/repro help", "LISTED")
    bot.hears(site.comment, number, "/repro mute", "maintainer")
    assert bot.replies(number) == [HELP, ROLES_HIDDEN]
    assert (bot.investigation(number).muted, site.issue(number).labels) == (False, [])


@pytest.mark.parametrize("status", [403, 422])
def test_the_triage_role_sets_labels_that_exist_and_is_told_which_to_create(site, tmp_path, status):
    site.own_role, site.label_refusal, site.labels = "triage", status, {"repro: Fixed"}
    bot = Bot(site, tmp_path, labels=True)
    assert bot.comment(bot.reports(*nothing_to_run()))
    assert bot.store.queue() == []
    with pytest.raises(
        Fault, match=r"create `repro: regression`, `repro: present`, .*obsolete`, `repro: not-"
    ):
        check_labels(bot.settings)
    site.labels |= set(label_names("repro: ").values())
    check_labels(bot.settings)
    assert site.issue(bot.reports(*nothing_to_run())).labels == ["repro: needs-info"]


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
