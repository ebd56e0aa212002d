from tests.harness.fixtures import bot_settings, postgres, serving, store  # noqa: F401
