# The network and defaults of the official train_synrad.py, with --loss_fn mse.
architecture: official
optimization: joint
loss_fn: mse
batch_size: 32
lr: 1.0e-3
