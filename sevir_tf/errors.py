"""Errors that the command line reports without a traceback."""


class UserError(ValueError):
    """A mistake in a setting, path or file. The message names the thing, its value and the remedy."""


class DivergedError(UserError):
    """Training reached a loss that is not finite."""
