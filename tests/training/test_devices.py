import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_negatives_and_their_gradients_cross_two_devices(storms):
    command = [sys.executable, Path(__file__).with_name("two_devices.py"), storms]
    child = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert child.returncode == 0, child.stderr
