# The thesis's second-order MAML with the adversarial loss (section 4.3).
# For its split and batch norm too, add --split random --query_norm query. See docs/thesis.md and docs/method.md.
optimization: maml
loss_fn: gan+mae
lambda_l1: 100
width: 32
n_support: 10
n_query: 10
lr: 2.0e-4
meta_batch_size: 2
adapt_layers: all
batch_norm: true
csi_weight: 0
average_weights: false
best_by: mae
inner_steps: 1
inner_lr: 1.0e-4
training_frames: first
