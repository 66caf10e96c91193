# Table 4.4: test scores of the jointly trained GAN. In the --logdir of table 4.1, it reuses those runs.
thesis_table: 4.4  # Adds the thesis's own split, which leaks, its normalization and its schedule.
variants:
  joint GAN, lambda 100: {config: thesis_joint_gan, lambda_l1: 100}
  joint GAN, lambda 1000: {config: thesis_joint_gan, lambda_l1: 1000}
  joint GAN, lambda 10000: {config: thesis_joint_gan, lambda_l1: 10000}
evaluate:
  config: thesis
