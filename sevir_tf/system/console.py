"""How a command tells its user what it is doing, and how it ended."""

import logging
import signal
import sys
from collections.abc import Callable

from sevir_tf.errors import StoppedError, UserError


def exit_status(name: str, work: Callable[[], None]) -> int:
    """Run `work` with its log shown. Returns 2 for a mistake of the user's, and 128 plus its number after a signal."""
    logger = logging.getLogger("sevir_tf")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        work()
    except (UserError, OSError, StoppedError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return error.status if isinstance(error, StoppedError) else 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
