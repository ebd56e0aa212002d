"""The plain values that pass between the bot, the workers and the sandbox."""
