"""Few-shot weather radar from satellite imagery, on the SEVIR dataset."""
