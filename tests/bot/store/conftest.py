from tests.harness.fixtures import bot_settings, postgres, store  # noqa: F401
