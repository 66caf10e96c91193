"""Every setting, with its default, limits and help. Nothing here imports TensorFlow."""
