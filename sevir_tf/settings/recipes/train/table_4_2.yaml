# Table 4.2 and figure 4-2: best validation MAE of adversarial MAML.
thesis_table: 4.2  # Adds the thesis's own split, which leaks, its normalization and its schedule.
train:
  config: thesis_maml_gan
axes:
  inner_lr: [1e-4, 1e-5]
  lambda_l1: [100, 1000, 10000]
evaluate:
  config: thesis
  subset: validation
