# SimSiam with the settings of the thesis's chapter 5.
# sevir-tf pretrain --config pretrain_simsiam --sevir_data SEVIR
method: simsiam
batch_size: 128
nepochs: 40
max_offset: 2
