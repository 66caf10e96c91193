# The official train_synrad.py with --loss_fn gan+mae. Its README adds --num_train 10000 --nepochs 100.
architecture: official
conventions: official
discriminator: official
optimization: joint
loss_fn: gan+mae
lambda_l1: 4754  # It weighs the error in VIL codes by 100, and a z-score is 47.54 codes.
batch_size: 32
lr: 2.0e-4
precision: float32
training_frames: all
shuffle_buffer: 0  # It never shuffles.
best_by: last
