# The network and defaults of the official train_synrad.py, with --loss_fn gan+mae, against our discriminator.
architecture: official
optimization: joint
loss_fn: gan+mae
lambda_l1: 4754  # It weighs the error in VIL codes by 100, and a z-score is 47.54 codes.
batch_size: 32
lr: 2.0e-4
