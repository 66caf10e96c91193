"""Time every feature through each interface, beside its peer, and print Markdown tables and the goals.

Run it on an idle machine, and compare only figures of one run.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks import commands, data, evaluation, inference, live, maps, motion, training
from benchmarks.bench import Bench
from benchmarks.tables import Goal, Table

PARTS = {
    "recommended": training.recommended,
    "inference": inference.speed,
    "motion": motion.speed,
    "evaluate": evaluation.speed,
    "data": data.speed,
    "regimes": training.regimes,
    "start": training.start,
    "maps": maps.speed,
    "live": live.speed,
    "commands": commands.speed,
    "memory": training.memory,
    "small_regimes": training.small_regimes,
    "tricks": training.tricks,
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--inputs", type=Path, help="a folder that keeps the storms and models for later runs")
parser.add_argument("--torch_python", default=sys.executable, help="a Python that has PyTorch")
parser.add_argument("--pysteps_python", default=sys.executable, help="a Python that has pysteps and OpenCV")
parser.add_argument("--trial", action="store_true", help="only check on tiny inputs that the parts run")
options = parser.parse_args()

goals, failed = [], []
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    os.environ["SEVIR_TF_CACHE"] = str(scratch / "cache")
    bench = Bench(scratch, options.inputs or scratch, options.torch_python, options.pysteps_python, options.trial)
    for part in options.parts:
        print(f"\n## {part}", flush=True)
        start, table = time.perf_counter(), Table()
        try:
            for result in PARTS[part](bench):
                if isinstance(result, Goal):
                    goals.append(result)
                else:
                    table.print(result)
        except RuntimeError:  # The other parts are still worth their time.
            traceback.print_exc()
            failed.append(part)
        print(f"\nThis part took {time.perf_counter() - start:.0f} s.", flush=True)

if goals:
    print("\n## goals")
    table = Table()
    for goal in goals:
        table.print(goal.row())
sys.exit(f"These parts failed: {', '.join(failed)}." if failed else 0)
