"""Many runs at once: plans that are read from grid files, running their cells, and comparing the results."""
