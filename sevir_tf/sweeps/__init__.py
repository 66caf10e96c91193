"""Many runs at once: grids of settings, running their cells, and comparing the results."""
