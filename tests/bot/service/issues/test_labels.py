from contextlib import closing

from tests.harness.in_process import Bot
from tests.harness.reports import nothing_to_run
from tests.samples import max_and_sum, unconfirmed


def test_the_label_says_present_only_once_something_but_the_script_shows_it(site, tmp_path):
    with closing(Bot(site, tmp_path, labels=True)) as bot:
        number = bot.hears(site.open_issue, *nothing_to_run())
        bot.answer(bot.take("verdict"), unconfirmed())
        assert site.issue(number).labels == ["repro: unconfirmed"]
        bot.hears(site.comment, number, "/repro", "triager")
        bot.answer(bot.take("verdict"), max_and_sum())
        assert site.issue(number).labels == ["repro: present"]
        assert "Fixed: `Sum`." in site.bot_comments(number)[0]
