# MAML against joint training of the same network and loss, on as many frames: see docs/results.md.
# The joint model's inner rate and steps were chosen on validation events.
train:
  width: 8
  crop: 64
  max_steps: 1000
  n_support: 2
  n_query: 2
  num_validation: 1  # Only the last step is validated, so there is no checkpoint to choose.
  # These four are the defaults of MAML.
  batch_norm: false
  csi_weight: 1
  lr: 1.0e-3
  average_weights: true
variants:
  MAML: {optimization: maml, meta_batch_size: 4}
  joint: {optimization: joint, batch_size: 16, inner_lr: 2.0e-3, inner_steps: 20}
evaluate:
  n_support: 2  # Twenty steps on more frames would take most of the time.
  n_query: 4
seeds: [0, 1, 2]
