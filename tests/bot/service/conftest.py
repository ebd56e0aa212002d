from tests.harness.fixtures import bot_settings, postgres, serving, store  # noqa: F401
from tests.harness.in_process import bot, site  # noqa: F401
