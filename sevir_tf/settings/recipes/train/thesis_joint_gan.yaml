# The thesis's joint training with the adversarial loss (section 4.3).
# For its split too, add --split random; docs/thesis.md says why we depart.
optimization: joint
loss_fn: gan+mae
lambda_l1: 100
width: 32
n_support: 10
n_query: 10
lr: 2.0e-4
batch_size: 40  # The frames of two events, as in a MAML step.
training_frames: first
