"""NOAA's own files as scenes: GOES infrared (ABI), GOES lightning (GLM) and the MRMS radar mosaic."""
