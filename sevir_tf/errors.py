"""Errors that the command line reports without a traceback."""


class UserError(ValueError):
    """A mistake in a setting, path or file. The message names the thing, its value and the remedy."""


class DivergedError(UserError):
    """Training reached a loss that is not finite."""


class StoppedError(Exception):
    """A run ended early, by a signal or for a lost worker, and the same command resumes it."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
