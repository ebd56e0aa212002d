"""Slash commands: text in, value out. The service decides who may use one, and acts."""

from bot.commands.grammar import HELP, Action, Command, Malformed, change_named
from bot.commands.parser import parse

__all__ = ["HELP", "Action", "Command", "Malformed", "change_named", "parse"]
