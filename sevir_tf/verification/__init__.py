"""Scoring models and baselines on held-out frames."""
