"""What users ask for, as functions that check their input, do the work and return a result."""
