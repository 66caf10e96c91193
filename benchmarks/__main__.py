"""Time every feature through each interface, beside its baseline, and print Markdown tables.

Run it on an idle machine, and compare only figures of one run.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import commands, data, inference, maps, training, tricks
from benchmarks.measure import Bench, sevir_tf, table

PARTS = {
    "training": training.speed,
    "recommended": training.recommended,
    "memory": training.memory,
    "tricks": tricks.speed,
    "inference": inference.speed,
    "maps": maps.speed,
    "data": data.speed,
    "commands": commands.speed,
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--torch_python", default=sys.executable, help="a Python that has PyTorch")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    bench = Bench(Path(scratch), options.torch_python)
    sevir_tf("simulate", output=bench.storms, num_events=40, seed=7)
    for part in options.parts:
        print(f"\n## {part}\n", flush=True)
        for line in table(PARTS[part](bench)):
            print(line, flush=True)
