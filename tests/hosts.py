"""Separate hosts on one machine: network namespaces that a cable joins, and that reach nothing else."""

import subprocess
from contextlib import ExitStack, contextmanager

import pytest

NODE_LIST, ADDRESSES = "10.0.0.[9-10]", ["10.0.0.9", "10.0.0.10"]
"""As with gpu[9-10], sorting them as text changes their order."""


@contextmanager
def two_hosts():
    """Yield, for each of ADDRESSES, the words that run a command on that host."""
    with ExitStack() as stack:
        first = _hold_namespace(stack, ["unshare", "--user", "--map-root-user", "--net"])
        second = _hold_namespace(stack, [*_enter(first), "unshare", "--net"])
        _configure(first, f"ip link add cable type veth peer name cable netns {second}")
        for holder, address in zip((first, second), ADDRESSES, strict=True):
            _configure(holder, f"ip address add {address}/24 dev cable && ip link set cable up && ip link set lo up")
        yield [_enter(first), _enter(second)]


def _hold_namespace(stack, words):
    """Return the id of a process that keeps a new namespace alive until its input is closed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    holder = stack.enter_context(subprocess.Popen(["env", *words, "sh", "-c", "echo; exec cat"], **pipes))
    if refusal := holder.stdout.readline().strip():
        pytest.skip(f"Cannot make a network namespace: {refusal}")
    return holder.pid


def _enter(holder):
    return ["nsenter", f"--target={holder}", "--user", "--net", "--preserve-credentials"]


def _configure(holder, script):
    done = subprocess.run([*_enter(holder), "sh", "-c", script], capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"Cannot connect network namespaces: {done.stderr.strip()}")
