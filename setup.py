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
    python_requires=">=3.11",
    classifiers=["Operating System :: POSIX :: Linux"],
    packages=find_packages(include=["sevir_tf", "sevir_tf.*"]),
    package_data={"sevir_tf": ["py.typed", "reports/*.html", "settings/recipes/*/*.yaml"]},
    entry_points={"console_scripts": ["sevir-tf = sevir_tf.cli.main:main"]},
    install_requires=[
        f"tensorflow{TENSORFLOW}",
        "keras>=3.16,<4",
        "filelock>=3.16",
        "fsspec>=2025.1",
        "h5netcdf>=1.6",
        "h5py>=3.11",
        "jinja2>=3.1",
        "matplotlib>=3.9",
        "numpy>=2",
        "pandas>=3",
        "pillow>=10",
        "pydantic>=2.11,<3",
        "pyproj>=3.7",
        "pyyaml>=6",
        "scipy>=1.14",
        "tensorboard>=2.22",
        "threadpoolctl>=3.5",
        "tqdm>=4.66",
        "xarray>=2025.1",
    ],
    extras_require={
        "noaa": ["basemap-data>=2,<3", "rasterio>=1.4", "s3fs>=2025.1"],
        # cuDNN 9.11 dropped compute capabilities below 7.5, such as the V100's.
        "gpu": [f"tensorflow[and-cuda]{TENSORFLOW}", "nvidia-cudnn-cu12<9.11"],
        "s3": ["s3fs>=2025.1"],
        "lpips": ["lpips>=0.1.4"],
        "benchmark": ["opencv-python-headless>=4.10", "pysteps>=1.21", "torch>=2.13"],
        "dev": [
            "basemap-data>=2,<3",
            "hypothesis>=6.150",
            "import-linter>=2.18",
            "moto[server]>=5.1",
            "mypy~=2.5.0",
            "pytest>=9",
            "pytest-xdist>=3.8",
            "rasterio>=1.4",
            "ruff~=0.17.8",
            "s3fs>=2025.1",
            "scores>=2.7",
            "tf_keras>=2.22",
            "types-PyYAML",
            "types-tqdm",
        ],
    },
)
