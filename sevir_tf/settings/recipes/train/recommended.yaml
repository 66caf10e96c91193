# The recipe with the highest CSI on simulated storms, and what `train` uses when no method is named.
# docs/method.md describes the model, and docs/results.md has its scores.
optimization: ridge
last_radar: true
batch_norm: false
loss_fn: mae
csi_weight: 3  # Or the heavy cores are blurred away.
crop: 64
average_weights: true
lr: 2.0e-3
best_by: csi
