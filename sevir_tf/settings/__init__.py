"""Every setting, with its default, limits and help, and the shipped recipes. Nothing here imports TensorFlow."""
