"""Run by test_programs.py in processes of their own. It prints what a small step computed, and what that took."""

import json

from sevir_tf.system import program_cache
from sevir_tf.system.startup import start_tensorflow

if __name__ == "__main__":
    program_cache.enable()
    start_tensorflow()
    import tensorflow as tf

    from sevir_tf.system.programs import Programs

    total, traces = tf.Variable(0.0), []
    kernel = tf.function(lambda values: tf.sin(values) * 3, jit_compile=True, autograph=False)

    def step(values):
        traces.append(values)
        return total.assign_add(tf.reduce_sum(kernel(values)))

    kept = Programs.open("facts").function(step, {"total": total})
    results = [float(kept(tf.constant([1.0, 2.0]))) for _ in range(2)]
    print(json.dumps([results, len(traces), sorted(tf.io.gfile.listdir(program_cache.XLA_FOLDER))]))
