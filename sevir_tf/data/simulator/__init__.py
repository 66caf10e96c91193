"""Simulated storms in SEVIR's own format, for trying the package without the archive."""
