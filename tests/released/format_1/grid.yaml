train: {optimization: joint, width: 2, crop: 32, n_support: 2, n_query: 2, batch_size: 2, precision: float32, xla: false, max_steps: 2, log_every: 1}
axes: {lr: [1e-3]}
