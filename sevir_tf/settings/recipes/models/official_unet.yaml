# The U-Net of the official SEVIR baselines.
architecture: official
width: 32
