"""`python -m evaluate` is `sevir-tf evaluate`."""

import sys

from sevir_tf.cli.main import main

raise SystemExit(main(["evaluate", *sys.argv[1:]]))
