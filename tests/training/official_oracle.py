"""The official training written out in plain operations, in stored units, with none of the package's code."""

import numpy as np
import tensorflow as tf

SHIFT, SCALE = 33.44, 47.54


def in_codes(weights):
    """The generator's weights by "layer/part", with the last layer giving VIL codes."""
    return weights | {"head/kernel": weights["head/kernel"] * SCALE, "head/bias": weights["head/bias"] * SCALE + SHIFT}


def batch_norm(x, weights, layer):
    mean, variance = tf.nn.moments(x, [0, 1, 2])
    return (x - mean) / tf.sqrt(variance + 1e-3) * weights[f"{layer}/gamma"] + weights[f"{layer}/beta"]


def satellite(batch):
    lightning = tf.image.resize((batch["lght"] - 0.0299) / 0.60517, batch["ir107"].shape[1:3])
    return tf.concat([(batch["ir069"] + 3683.58) / 1174.68, (batch["ir107"] + 1552.8) / 2562.43, lightning], -1)


def generate(weights, batch):
    def block(x, name):
        for layer in (f"{name}a", f"{name}b"):
            x = tf.nn.relu(batch_norm(tf.nn.conv2d(x, weights[f"{layer}/kernel"], 1, "SAME"), weights, layer))
        return x

    skips = [block(satellite(batch), "stem")]
    for level in range(1, 5):
        skips.append(block(tf.nn.max_pool2d(skips[-1], 2, 2, "VALID"), f"down{level}"))
    x = skips.pop()
    for name in ("up1", "up2", "up3", "up4", "up5"):
        x = tf.nn.depth_to_space(x @ weights[f"{name}/kernel"][0, 0], 2)
        x = block(tf.nn.relu(batch_norm(tf.concat([skips.pop(), x], -1) if skips else x, weights, name)), name)
    return x @ weights["head/kernel"][0, 0] + weights["head/bias"]


def judge(weights, batch, radar):
    x = tf.concat([*(tf.image.resize(batch[name], radar.shape[1:3]) for name in ("ir069", "ir107", "lght")), radar], -1)
    one_pixel = [[0, 0], [1, 1], [1, 1], [0, 0]]
    for depth, stride in enumerate([2, 2, 2, 1]):
        x = tf.nn.conv2d(x, weights[f"conv{depth}/kernel"], stride, one_pixel)
        x = tf.nn.leaky_relu(batch_norm(x, weights, f"conv{depth}") if depth else x, 0.3)
    return tf.nn.conv2d(x, weights["conv4/kernel"], 1, one_pixel) + weights["conv4/bias"]


def vgg_features(arrays, radar):
    """`arrays` holds the kernel and the bias of each of the 16 convolutions in turn."""
    x = tf.repeat(radar, 3, -1)
    for number, (kernel, bias) in enumerate(zip(arrays[::2], arrays[1::2], strict=True)):
        if number in (2, 4, 8, 12):
            x = tf.nn.max_pool2d(x, 2, 2, "VALID")
        x = tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME") + bias)
    return x


def mse(weights, batch):
    return {"generator": tf.reduce_mean((generate(weights["generator"], batch) - batch["vil"]) ** 2) / SCALE**2}


def mse_and_vgg(arrays, factors, weights, batch):
    prediction = generate(weights["generator"], batch)
    error = tf.reduce_mean((prediction - batch["vil"]) ** 2) / SCALE**2
    content = tf.reduce_mean((vgg_features(arrays, prediction) - vgg_features(arrays, batch["vil"])) ** 2)
    return {"generator": factors[0] * error + factors[1] * content}


def gan(weights, batch):
    prediction = generate(weights["generator"], batch)
    fake, real = (tf.sigmoid(judge(weights["discriminator"], batch, radar)) for radar in (prediction, batch["vil"]))
    return {
        "generator": 100 * tf.reduce_mean(tf.abs(prediction - batch["vil"])) - tf.reduce_mean(tf.math.log(fake)),
        "discriminator": -tf.reduce_mean(tf.math.log(real) + tf.math.log(1 - fake)),
    }


def train(losses, weights, batches, rate, beta_1):
    """Take a step of Adam on each batch, with all networks at once. Return each step's losses, and the weights."""
    weights = {network: dict(own) for network, own in weights.items()}
    moments, history = {}, []
    for step, batch in enumerate(batches, start=1):
        tensors = tf.nest.map_structure(lambda array: tf.constant(array, tf.float32), weights)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(tensors)
            values = losses(tensors, batch)
        history.append({network: float(loss) for network, loss in values.items()})
        size = rate * np.sqrt(1 - 0.999**step) / (1 - beta_1**step)
        for network, loss in values.items():
            for name, tensor in tape.gradient(loss, tensors[network]).items():
                gradient, (first, second) = tensor.numpy(), moments.get((network, name), (0, 0))
                first, second = beta_1 * first + (1 - beta_1) * gradient, 0.999 * second + 0.001 * gradient**2
                moments[network, name] = first, second
                weights[network][name] = weights[network][name] - size * first / (np.sqrt(second) + 1e-7)
    return history, weights
