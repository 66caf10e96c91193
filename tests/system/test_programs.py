"""tests/training/test_resuming.py also compares whole runs with and without kept programs."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.system import program_cache
from sevir_tf.system.programs import Programs


def as_in_a_new_process(archive):
    tf.io.gfile.makedirs(program_cache.XLA_FOLDER)
    for name in tf.io.gfile.listdir(program_cache.XLA_FOLDER):
        tf.io.gfile.remove(f"{program_cache.XLA_FOLDER}/{name}")
    return Programs(archive)


def test_a_kept_function_computes_and_assigns_as_the_traced_one(tmp_path):
    def outcome(wrap):
        first, second, traces = tf.Variable(1.0), tf.Variable(2.0), []

        def step(batch, unused, factor):
            traces.append(factor)
            second.assign_add(first * factor)
            rows = tf.unstack(tf.foldl(lambda total, row: total * row + second, batch["images"]))
            largest = tf.cond(rows[0] > 0, lambda: tf.math.top_k(rows).indices, lambda: tf.constant([-1]))
            return {"rows": rows[::-1], "largest": largest, "same": batch["images"], "nothing": None}

        function = wrap(step, {"second": second, "first": first})
        calls = [(3, 1), (3, 1), (3, 2), (4, 1)]
        results = [function({"images": tf.fill([rows, 2], 0.3)}, tf.ones(1), factor) for rows, factor in calls]
        return tf.nest.map_structure(np.asarray, [results, second]), len(traces)

    expected, traces = outcome(lambda step, _: tf.function(step, autograph=False))
    for traced in (traces, 0):
        np.testing.assert_equal(outcome(as_in_a_new_process(tmp_path / "a.programs").function), (expected, traced))


def test_a_function_that_captures_other_state_is_not_kept(tmp_path):
    def times(value):
        unlisted = tf.Variable(value)
        return as_in_a_new_process(tmp_path / "b.programs").function(lambda given, _: given * unlisted, {})

    for function, expected in [(times(1.0), 3), (times(2.0), 6)]:
        assert [float(function(tf.constant(3.0), (1.0, "word"))) for _ in range(2)] == [expected] * 2
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_second_process_neither_traces_nor_compiles(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "SEVIR_TF_CACHE"}
    command = [sys.executable, "-m", "tests.system.kept_step"]
    (results, traces, files), again = (
        json.loads(subprocess.check_output(command, env=environment | {"XDG_CACHE_HOME": str(tmp_path)}))
        for _ in range(2)
    )
    assert results == pytest.approx(3 * np.sin([1, 2]).sum() * np.array([1, 2]))
    assert (traces, len(files)) == (1, 2)  # The graph and the kernel.
    assert again == [results, 0, files]
    assert len(list((tmp_path / "sevir-tf").iterdir())) == 1
