"""One module per command: its `Options`, and `run`. TensorFlow is imported only once the input is checked."""
