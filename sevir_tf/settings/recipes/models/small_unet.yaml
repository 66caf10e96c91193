# The thesis's U-Net at a quarter of the width, for a CPU.
architecture: thesis
width: 8
discriminator_width: 16
