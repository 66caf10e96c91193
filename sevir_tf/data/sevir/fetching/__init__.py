"""Copying some events of a SEVIR archive, from anywhere, into a small archive."""
