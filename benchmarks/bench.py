"""What the parts share: their inputs, and the PyTorch peer."""

import functools
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import Finished, call, sevir_tf

# PyTorch is fastest with an allocator that keeps its memory, as TensorFlow's own does.
_TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "40000000000"}


@dataclass(frozen=True)
class Bench:
    scratch: Path
    inputs: Path
    torch_python: str
    pysteps_python: str
    trial: bool

    def sized[Size](self, full: Size, trial: Size) -> Size:
        """Choose between a real size and one that only shows that the part runs."""
        return trial if self.trial else full

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @functools.cached_property
    def storms(self) -> Path:
        folder = self.inputs / "storms"
        if not folder.exists():
            sevir_tf("simulate", output=folder, num_events=self.sized(60, 20), seed=7)
        return folder

    @functools.cached_property
    def recommended(self) -> Path:
        """The recommended model at its default size."""
        return self._model("recommended")

    @functools.cached_property
    def thesis(self) -> Path:
        """The thesis's U-Net at full size, as trained by MAML."""
        return self._model("thesis_maml_mae", crop=16, first_order=True)

    @functools.cached_property
    def precision(self) -> str:
        """The precision in which `train` computes on this machine."""
        return call("bench.automatic_precision").result

    def torch(self, function: str, *arguments: object) -> dict[str, Finished]:
        """Call a function of `torch_peer` in each of its forms. A trial has no time to compile."""
        how = {"python": self.torch_python, "environment": _TUNED_ALLOCATOR}
        forms = self.sized(["tuned", "compiled"], ["tuned"])
        return {form: call(f"torch_peer.{function}", form == "compiled", *arguments, **how) for form in forms}

    def _model(self, recipe: str, **flags: object) -> Path:
        """One step is enough, since speed does not depend on the weights."""
        folder = self.inputs / recipe
        if not folder.exists():
            flags |= {"max_steps": 1, "num_validation": 1} | self.sized({}, {"width": 2})
            sevir_tf("train", config=recipe, sevir_data=self.storms, logdir=folder, **flags)
        return folder


def automatic_precision() -> str:
    from sevir_tf.networks.hardware import choose_compute

    return choose_compute("auto", "auto").precision
