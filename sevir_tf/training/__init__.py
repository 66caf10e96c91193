"""Training networks: the datasets, the trainer, its optimisers, and the loop that logs, validates and saves."""
