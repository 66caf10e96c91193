"""Filling in the radar of one event, and placing it on the map."""
