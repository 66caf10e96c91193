# Table 4.3: joint training against MAML, with the reconstruction loss.
variants:
  joint: {config: thesis_joint_mae.yaml}
  MAML: {config: thesis_maml_mae.yaml}
evaluate:
  config: ../evaluate/thesis.yaml
