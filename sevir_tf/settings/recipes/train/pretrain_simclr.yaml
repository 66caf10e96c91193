# SimCLR with the settings of the thesis's chapter 5.
# sevir-tf pretrain --config pretrain_simclr --sevir_data SEVIR
method: simclr
batch_size: 128
nepochs: 40
temperature: 0.1
max_offset: 2
