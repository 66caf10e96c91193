# Table 4.5: test scores of adversarial MAML. In the --logdir of table 4.2, it reuses those runs.
thesis_table: 4.5  # Adds the thesis's own split, which leaks, its normalization and its schedule.
train:
  config: thesis_maml_gan
axes:
  inner_lr: [1e-4, 1e-5]
  lambda_l1: [100, 1000, 10000]
evaluate:
  config: thesis
