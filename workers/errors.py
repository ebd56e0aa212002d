"""The two ways in which work ends without Findings."""


class Fault(Exception):
    """Our own machinery failed. It says nothing about TVM, and the job is retried."""


class BadInput(Exception):
    """What a person asked for cannot be done. The message names the cause and the remedy."""
