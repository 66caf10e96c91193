"""Keras networks that can be run on any weights, and differentiated twice."""
