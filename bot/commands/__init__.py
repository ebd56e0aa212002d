"""Slash commands: text in, value out. The service decides who may use one, and acts."""

from bot.commands.grammar import HELP, Action, Command, MalformedCommand, change_named
from bot.commands.parser import parse

__all__ = ["HELP", "Action", "Command", "MalformedCommand", "change_named", "parse"]
