"""Keeping NumPy's small matrix products on one thread."""

import numpy  # noqa: F401 - The limit applies only to libraries that are loaded already.
from threadpoolctl import threadpool_limits

on_one_thread = threadpool_limits.wrap(limits=1, user_api="blas")
"""A decorator. BLAS threads wait for each other by spinning, which on a busy machine takes several times the work."""
