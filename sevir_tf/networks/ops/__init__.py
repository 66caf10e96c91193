"""The operations inside the layers, each in a form that is twice differentiable and fast where it runs.

All tuning for CPUs is here. Images are (N, H, W, C) throughout.
"""
