# MoCo v3, which the thesis's authors added later, with the settings of chapter 5.
# sevir-tf pretrain --config pretrain_moco --sevir_data SEVIR
method: moco
batch_size: 128
nepochs: 40
temperature: 0.1
moco_momentum: 0.999
max_offset: 2
