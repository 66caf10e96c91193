# The thesis's U-Net, of 4.3 million weights, and its PatchGAN.
architecture: thesis
width: 32
discriminator_width: 64
