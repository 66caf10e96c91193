"""How a command tells its user what it is doing, and how it ended."""

import contextlib
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator

from sevir_tf.errors import StoppedError, UserError
from sevir_tf.system import signals

_GRACE_SECONDS = 3


def exit_status(name: str, work: Callable[[], None]) -> int:
    """Run `work` with its log shown. Return 2 for a mistake of the user's, and 128 plus its number after a signal."""
    received: list[int] = []

    def stop(number: int) -> None:
        received.append(number)
        raise signals.Terminated if number == signal.SIGTERM else KeyboardInterrupt

    heeded = [number for number in signals.STOPS if signal.getsignal(number) != signal.SIG_IGN]
    try:
        with _log_shown(), signals.handled(heeded, stop):
            work()
    except BrokenPipeError:  # A reader such as `head` has seen enough.
        return 128 + signal.SIGPIPE
    except BaseException as error:
        # Compiled libraries turn an interruption into errors of their own, so the signal decides.
        if received or isinstance(error, KeyboardInterrupt):
            print(f"{name}: Stopped. What was finished is kept. Repeat the command to go on.", file=sys.stderr)
            return 128 + (received[0] if received else signal.SIGINT)
        if not isinstance(error, UserError | OSError | StoppedError):
            raise
        print(f"{name}: {error}", file=sys.stderr)
        return error.status if isinstance(error, StoppedError) else 2
    return 0


@contextlib.contextmanager
def _log_shown() -> Iterator[None]:
    logger, handler = logging.getLogger("sevir_tf"), logging.StreamHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # TensorFlow gives the root logger a handler, which would repeat each line.
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = True


def exit_soon(status: int) -> None:
    """End the process in a few seconds, even if Python is still waiting for a thread whose read hangs."""
    timer = threading.Timer(_GRACE_SECONDS, os._exit, [status])
    timer.daemon = True
    timer.start()


def name_some(names: Collection[str], most: int = 3) -> str:
    """Return words such as "R1, R2, R3 and 40 more"."""
    shown = ", ".join(list(names)[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def counted(count: int, noun: str) -> str:
    """Return words such as "1 event" or "1,200 events"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
