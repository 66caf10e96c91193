# Table 5.1 and figure 5-2: joint training from encoders that SimCLR pretrained with different augmentations.
thesis_table: 5.1  # Adds the thesis's own split, which leaks, its normalization and its schedule.
train:
  config: thesis_joint_mae
pretrain:
  config: pretrain_simclr
  noise: false
  blur: false
  resized_crop: false
  max_offset: 0
  flip: false  # The table has no column for it.
variants:
  noise: {pretrain: {noise: true}}
  blur: {pretrain: {blur: true}}
  crop: {pretrain: {resized_crop: true}}
  time: {pretrain: {max_offset: 2}}
  blur + crop: {pretrain: {blur: true, resized_crop: true}}
  noise + crop: {pretrain: {noise: true, resized_crop: true}}
  noise + time: {pretrain: {noise: true, max_offset: 2}}
  crop + time: {pretrain: {resized_crop: true, max_offset: 2}}
  no pretraining: {pretrain: false}
evaluate:
  config: thesis
