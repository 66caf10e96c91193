# Learning curves of second-order MAML in each precision, small enough for a CPU.
train:
  config: thesis_maml_mae.yaml
  width: 4
  crop: 32
  n_support: 4
  n_query: 4
  lr: 3.0e-3
  inner_lr: 1.0e-2
  max_steps: 300
  log_every: 100
  validate_every: 100
  num_validation: 5
axes:
  precision: [float32, mixed_bfloat16, mixed_float16]
evaluate:
  subset: validation
  num_test: 5
seeds: [0, 1, 2]
