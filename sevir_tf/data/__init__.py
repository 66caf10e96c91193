"""Sources of satellite and radar frames, and how their events are split and sampled."""
