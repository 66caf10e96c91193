"""Time the programs of `benchmarks.write_programs` through JAX, beside PyTorch, and check their gradients.

This measures what XLA makes of our steps, without TensorFlow's runtime. Both sides leave out reading and the optimiser.
"""

import argparse
import json
import multiprocessing
import os
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from threading import Barrier, Lock
from typing import Any

import numpy as np

from benchmarks.measure import best_seconds
from benchmarks.programs import CASES, PRECISIONS, PeerTask, sample
from benchmarks.tables import Row, Table

_FORMS = ("tuned", "compiled")
_REPEATS = 20


def run(folder: Path, recipes: list[str]) -> None:
    """All compile at once, since that takes minutes. Then each is timed alone."""
    context, count = multiprocessing.get_context("spawn"), len(recipes) * len(_FORMS)
    with context.Manager() as manager, ProcessPoolExecutor(count, context, max_tasks_per_child=1) as processes:
        compiled, alone = manager.Barrier(count + 1), manager.Lock()
        peers = {
            recipe: {form: processes.submit(_peer, form, CASES[recipe], compiled, alone) for form in _FORMS}
            for recipe in recipes
        }
        with alone:
            try:
                programs = _compile(folder, recipes)
            finally:
                compiled.wait()
            table = Table()
            ours = {key: _measure(folder, key[0], program) for key, program in programs.items()}
            for (recipe, precision), row in ours.items():
                table.print({"Recipe": recipe, "Precision": precision} | row)
        for recipe, forms in peers.items():
            for form, done in forms.items():
                table.print({"Recipe": recipe, "PyTorch": form} | _beside(done, ours[recipe, PRECISIONS[0]]))


def _compile(folder: Path, recipes: list[str]) -> dict[tuple[str, str], Any]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Or JAX leaves PyTorch too little memory.
    import jax.extend

    backend, keys = jax.extend.backend.get_backend(), [(recipe, each) for recipe in recipes for each in PRECISIONS]
    texts = [(folder / f"{recipe}.{precision}.mlir").read_text() for recipe, precision in keys]
    with ThreadPoolExecutor(len(keys)) as threads:
        programs = threads.map(lambda text: backend.compile_and_load(text, backend.devices()[:1]), texts)
        return dict(zip(keys, programs, strict=True))


def _measure(folder: Path, recipe: str, program: Any) -> Row:
    import jax

    arrays = np.load(folder / "arrays.npz")
    values = [jax.device_put(arrays[name]) for name in json.loads((folder / "inputs.json").read_text())[recipe]]
    memory, expected = program.get_compiled_memory_stats(), arrays[recipe]
    return {
        "ms": 1000 * best_seconds(lambda: jax.block_until_ready(program.execute(values)), _REPEATS),
        "GiB": (memory.argument_size_in_bytes + memory.temp_size_in_bytes + memory.output_size_in_bytes) / 2**30,
        "Error of the gradient": float(
            np.linalg.norm(sample(program.execute(values)) - expected) / np.linalg.norm(expected)
        ),
    }


def _peer(form: str, task: PeerTask, compiled: Barrier, alone: Lock) -> tuple[float, float]:
    try:
        from benchmarks import torch_peer

        _, gradient = torch_peer.build_gradient(form == "compiled", *task, PRECISIONS[0])
        if form == "compiled":
            gradient()
    finally:
        compiled.wait()
    # Each thread has cuDNN choose its kernels anew, so this one's choice is made on an idle GPU.
    with alone, ThreadPoolExecutor(1) as thread:
        return thread.submit(torch_peer.seconds_and_gib, gradient, _REPEATS).result()


def _beside(peer: Future[tuple[float, float]], ours: Row) -> Row:
    if error := peer.exception():  # The other rows are still worth their time.
        return {"Failed": repr(error)}
    seconds, gib = peer.result()
    return {"ms": 1000 * seconds, "GiB": gib, "Our speed-up": 1000 * seconds / ours["ms"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.run_programs", description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder that `write_programs` wrote")
    parser.add_argument("--recipes", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    run(options.programs, options.recipes)
