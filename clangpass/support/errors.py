"""Errors that the user can mend."""


class UsageError(Exception):
    """Bad input or set-up. The message names the cause, and is shown without a traceback."""
