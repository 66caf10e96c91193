# Table 4.2 and figure 4-2: best validation MAE of adversarial MAML.
train:
  config: thesis_maml_gan
axes:
  inner_lr: [1e-4, 1e-5]
  lambda_l1: [100, 1000, 10000]
evaluate:
  config: thesis
  subset: validation
