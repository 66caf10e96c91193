"""From a SEVIR archive to batches of frames."""
