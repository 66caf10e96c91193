# The thesis's joint training with the reconstruction loss (section 4.3).
# For its split too, add --split random; docs/thesis.md says why we depart.
optimization: joint
loss_fn: mae
width: 32
n_support: 10
n_query: 10
lr: 2.0e-4
batch_size: 40  # The frames of two events, as in a MAML step.
training_frames: first
