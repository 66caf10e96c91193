# Table 4.1 and figure 4-1: best validation MAE of reconstruction MAML and of the jointly trained GAN.
thesis_table: 4.1  # Adds the thesis's own split, which leaks, its normalization and its schedule.
variants:
  MAML, inner rate 1e-4: {config: thesis_maml_mae, inner_lr: 1e-4}
  MAML, inner rate 1e-5: {config: thesis_maml_mae, inner_lr: 1e-5}
  joint GAN, lambda 100: {config: thesis_joint_gan, lambda_l1: 100}
  joint GAN, lambda 1000: {config: thesis_joint_gan, lambda_l1: 1000}
  joint GAN, lambda 10000: {config: thesis_joint_gan, lambda_l1: 10000}
evaluate:
  config: thesis
  subset: validation
