"""Packaging. Tool settings are in pyproject.toml."""

from pathlib import Path

from setuptools import find_packages, setup

# Batch norm's second derivative is silently wrong on TensorFlow 2.15, so the floor is the tested release.
TENSORFLOW = ">=2.22,<3"

setup(
    name="sevir-tf",
    description="Few-shot weather radar from satellite imagery on SEVIR, in TensorFlow",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.14",  # TensorFlow has no build for 3.15 yet, so .python-version names 3.14.
    classifiers=["Operating System :: POSIX :: Linux"],
    packages=find_packages(include=["sevir_tf", "sevir_tf.*"]),
    package_data={"sevir_tf": ["py.typed", "reports/*.html", "settings/recipes/*/*.yaml"]},
    entry_points={"console_scripts": ["sevir-tf = sevir_tf.cli.main:main"]},
    install_requires=[
        f"tensorflow{TENSORFLOW}",
        "keras>=3.16,<4",
        "filelock>=4.7",
        "fsspec>=2026.9",
        "h5netcdf>=1.9",
        "h5py>=3.15",
        "jinja2>=3.1",
        "matplotlib>=3.11",
        "numpy>=2.5,<2.6",  # TensorFlow 2.22 cannot be imported beside NumPy 2.6.
        "pandas>=3.1",
        "pillow>=13.1",
        "pydantic>=2.14,<3",
        "pyproj>=3.8",
        "pyyaml>=6",
        "scipy>=1.18",
        "tensorboard>=2.22",
        "threadpoolctl>=3.8",
        "tqdm>=4.70",
        "xarray>=2026.12",
    ],
    extras_require={
        "noaa": ["basemap-data>=2,<3", "rasterio>=1.5", "s3fs>=2026.9"],
        # cuDNN 9.11 dropped compute capabilities below 7.5, such as the V100's.
        "gpu": [f"tensorflow[and-cuda]{TENSORFLOW}", "nvidia-cudnn-cu12<9.11"],
        "s3": ["s3fs>=2026.9"],
        "lpips": ["lpips>=0.1.4"],
        "benchmark": ["opencv-python-headless>=5.1", "pysteps>=2.1", "torch>=2.16"],
        "dev": [
            # s3fs's aiobotocore takes one botocore only. Named here, pip settles it before moto's newer boto3.
            "aiobotocore>=3.12,<4",
            "basemap-data>=2,<3",
            "flask-cors>=6.1",  # With Flask, it is all that moto's server needs for S3.
            "hypothesis>=6.179",
            "import-linter>=2.18",
            "moto[s3]>=5.2",
            "mypy~=2.5.0",
            "pytest>=9.2",
            "pytest-xdist>=3.9",
            "rasterio>=1.5",
            "ruff~=0.17.8",
            "s3fs>=2026.9",
            "scores>=2.7",
            "tf_keras>=2.22",
            "types-PyYAML",
            "types-tqdm",
        ],
    },
)
