# The recipe with the highest CSI on simulated storms. docs/results.md has the comparison and the ablation.
optimization: joint
loss_fn: mae
csi_weight: 1  # Or the heavy cores are blurred away.
last_radar: true  # The model adapts by seeing the last radar frame,
inner_lr: 0  # and gains nothing from gradient steps on top of that.
batch_norm: false
average_weights: true
lr: 1.0e-3
best_by: csi
