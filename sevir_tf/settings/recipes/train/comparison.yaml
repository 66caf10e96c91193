# The thesis's regimes, pretraining and the recommended recipe, small enough for a CPU.
# The recommended model takes one episode of crops a step, and the others 8 whole frames.
# The rates of the `mae` recipes were chosen on validation events, and the others
# take those of their regime; an adversarial loss is 100 times larger, so its inner rate is a hundredth.
train:
  width: 8
  max_steps: 300
  batch_size: 8
  validate_every: 100
  num_validation: 10
  best_by: csi
  inner_lr: 1.0e-2
  lr: 1.0e-2
pretrain:
  config: pretrain_simclr.yaml
  batch_size: 32
  crop: 64
  nepochs: 6
variants:
  recommended: {config: recommended.yaml, pretrain: false, lr: 3.0e-3, meta_batch_size: 1}
  joint mae at half the rate: {config: thesis_joint_mae.yaml, pretrain: false, lr: 5.0e-3, inner_lr: 1.0e-3}
  joint mae: {config: thesis_joint_mae.yaml, pretrain: false}
  joint mae from SimCLR: {config: thesis_joint_mae.yaml}
  joint gan: {config: thesis_joint_gan.yaml, pretrain: false, inner_lr: 1.0e-4}
  MAML mae:
    {config: thesis_maml_mae.yaml, pretrain: false, inner_lr: 3.0e-3, meta_batch_size: 1, n_support: 4, n_query: 4}
  MAML gan:
    {config: thesis_maml_gan.yaml, pretrain: false, inner_lr: 3.0e-5, meta_batch_size: 1, n_support: 4, n_query: 4}
evaluate:
  n_support: 10
  n_query: 10
seeds: [0, 1, 2]
