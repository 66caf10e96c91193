"""Ctrl-C and SIGTERM, which end a command in the same orderly way."""

import signal
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM)


class Terminated(KeyboardInterrupt):
    """Raised on SIGTERM. Like Ctrl-C it passes every `except Exception`, and drafts are removed on its way out."""


@contextmanager
def handled(numbers: Iterable[int], handler: Callable[[int], None]) -> Iterator[None]:
    """Call `handler` with the number of each of these signals. Off the main thread, Python allows no handlers."""
    if threading.current_thread() is not threading.main_thread():
        numbers = ()
    earlier = {number: signal.signal(number, lambda received, _: handler(received)) for number in numbers}
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)


def noted(received: list[int]) -> AbstractContextManager[None]:
    """Append SIGTERM and Ctrl-C to `received` instead of acting on them. A second Ctrl-C acts at once."""

    def note(number: int) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    return handled(STOPS, note)


@contextmanager
def reported_to(channel: socket.socket) -> Iterator[None]:
    """Send each signal's number to `channel` at once, even while the main thread is in compiled code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    channel.setblocking(False)
    earlier = signal.set_wakeup_fd(channel.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)


@contextmanager
def deferred() -> Iterator[None]:
    """Act on SIGTERM and Ctrl-C only once the block has ended."""
    received: list[int] = []
    with noted(received):
        yield
    if received:
        signal.raise_signal(received[0])
