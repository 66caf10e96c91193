"""`python -m train` is `sevir-tf train`."""

import sys

from sevir_tf.cli.main import main

raise SystemExit(main(["train", *sys.argv[1:]]))
