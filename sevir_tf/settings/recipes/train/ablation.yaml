# The recommended recipe without each of its parts, small enough for a CPU.
train:
  config: recommended.yaml
  width: 16
  meta_batch_size: 1
  lr: 3.0e-3
  max_steps: 400
  num_validation: 10
variants:
  recommended:
  no last radar: {last_radar: false}
  no CSI term: {csi_weight: 0}
  no averaging: {average_weights: false}
evaluate:
  subset: validation
seeds: [0, 1, 2]
