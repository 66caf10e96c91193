"""Objectives, the inner loop, the rules for outer gradients, the trainer and its loop."""
