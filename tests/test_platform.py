import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import setuptools
from packaging.requirements import Requirement

import sevir_tf

ROOT = Path(__file__).parents[1]


def test_windows_is_refused_with_a_remedy(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ImportError, match="WSL 2"):
        runpy.run_path(ROOT / "sevir_tf" / "__init__.py")


def test_the_gpu_extra_asks_for_a_cudnn_that_supports_the_v100(monkeypatch):
    declared = {}
    monkeypatch.setattr(setuptools, "setup", declared.update)
    runpy.run_path(ROOT / "setup.py")
    (cudnn,) = (Requirement(each) for each in declared["extras_require"]["gpu"] if "cudnn" in each)
    assert list(cudnn.specifier.filter(["9.10.2.21", "9.11.0.98", "9.29.0"])) == ["9.10.2.21"]


def test_notebooks_can_show_the_signature_of_every_public_name():
    """Python evaluates annotations for this, and some name classes that are imported only for the type checker."""
    public = [getattr(sevir_tf, name) for name in sevir_tf.__all__]
    assert all(inspect.signature(each).parameters for each in public if callable(each))


def test_the_benchmark_starts():
    done = subprocess.run([sys.executable, "-m", "benchmarks", "--help"], cwd=ROOT, capture_output=True, text=True)
    assert "--parts" in done.stdout, done.stderr
