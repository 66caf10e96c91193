"""A run folder: its settings, splits, checkpoints and logs. Nothing in it is ever executed."""
