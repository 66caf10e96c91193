"""Calling the command line from tests."""

import subprocess
import sys
import time

from sevir_tf.cli.main import main

TINY = {"width": 2, "crop": 32, "n_support": 2, "n_query": 2, "precision": "float32", "xla": False}
"""Training settings that trace and step in seconds."""


def arguments(*words, **flags):
    return [*map(str, words), *(word for name, value in flags.items() for word in (f"--{name}", str(value)))]


def sevir_tf(*words, **flags):
    """Run a command in this process, and return its exit status."""
    return main(arguments(*words, **flags))


def start(*words, env=None, program="sevir_tf", **flags):
    """Start a command in a process of its own."""
    command = [sys.executable, "-m", program, *arguments(*words, **flags)]
    return subprocess.Popen(command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def wait_until(process, condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)
