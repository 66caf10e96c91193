# Table 4.3: joint training against MAML, with the reconstruction loss.
variants:
  joint: {config: thesis_joint_mae}
  MAML: {config: thesis_maml_mae}
evaluate:
  config: thesis
