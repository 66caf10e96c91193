# Table 4.3: joint training against MAML, with the reconstruction loss.
thesis_table: 4.3  # Adds the thesis's own split, which leaks, its normalization and its schedule.
variants:
  joint: {config: thesis_joint_mae}
  MAML: {config: thesis_maml_mae}
evaluate:
  config: thesis
