"""Stages as Celery tasks. Redis carries the work; the bot's database says what is true."""
