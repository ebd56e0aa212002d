"""Intake: a report, as a person wrote it, becomes a Case. Nothing in it is run here."""

from bot.intake.reading import read_file, read_report
from bot.intake.text.report import Report, parse_report

__all__ = ["Report", "parse_report", "read_file", "read_report"]
