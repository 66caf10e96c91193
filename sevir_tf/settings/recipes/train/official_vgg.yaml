# The official train_synrad.py with --loss_fn mse+vgg. Its README adds --num_train 10000 --nepochs 100.
architecture: official
conventions: official
optimization: joint
loss_fn: mse+vgg
batch_size: 32
lr: 1.0e-3
precision: float32
training_frames: all
shuffle_buffer: 256  # With --num_train 10000, this holds all training frames of a flat file.
steps_per_epoch: 75
validate_every: 75
num_validation: 75
best_by: last
