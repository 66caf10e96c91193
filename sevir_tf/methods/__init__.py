"""Pure mathematics on tensors: losses, objectives, inner loops and the rules for outer gradients."""
