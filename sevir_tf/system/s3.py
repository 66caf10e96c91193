"""Reading public S3 buckets through fsspec."""

from typing import Any


def anonymous_options(endpoint_url: str | None) -> dict[str, Any]:
    """Return s3fs's options for reading without signing in. botocore's own retries are off, or they would multiply."""
    return {"anon": True, "endpoint_url": endpoint_url, "config_kwargs": {"retries": {"total_max_attempts": 1}}}
