"""What the service learns of a repository's privacy, and what its metrics then show."""

from contextlib import closing

from tests.harness.in_process import Bot
from tests.harness.reports import nothing_to_run


def is_shown(bot):
    shown = bool(bot.store.public().search())
    assert bot.web.get("/metrics").status_code == (200 if shown else 403)
    return shown


def test_a_webhook_hides_a_repository_at_once_and_only_github_itself_shows_it_again(bot, site):
    number = bot.hears(site.open_issue, *nothing_to_run())
    assert is_shown(bot)
    with site.hooks.held() as late:
        site.change_issue(number, title="Delivered late")
    bot.hears(site.set_private, True)
    assert not is_shown(bot)
    bot.deliver(*late)
    bot.work()
    assert not is_shown(bot)
    site.set_private(False)
    bot.catch_up()
    assert is_shown(bot)


def test_catching_up_hides_a_repository_that_is_private_or_no_longer_readable(bot, site):
    bot.hears(site.open_issue, *nothing_to_run())
    site.set_private(True)
    bot.catch_up()
    assert not is_shown(bot)
    site.set_private(False)
    bot.catch_up()
    site.fail("GET", f"{site.repository}$", 404, times=9)
    bot.catch_up()
    assert not is_shown(bot)
    assert bot.store.search()


def test_a_repository_that_is_no_longer_served_is_still_watched(bot, site):
    bot.hears(site.open_issue, *nothing_to_run())
    site.set_private(True)
    with closing(Bot(site, bot.settings.home, repositories="example/elsewhere")) as later:
        later.catch_up()
    assert not is_shown(bot)


def test_the_token_opens_the_metrics_of_a_private_repository(site, tmp_path):
    site.set_private(True)
    with closing(Bot(site, tmp_path, pages_token="open")) as bot:
        bot.hears(site.open_issue, *nothing_to_run())
        assert bot.web.get("/metrics").status_code == 401
        assert bot.web.get("/metrics", headers={"Authorization": "Bearer open"}).status_code == 200
