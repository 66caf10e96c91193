"""Builds the official architecture in Keras 2 with random weights, and saves it with its prediction."""

import sys

import h5py
import numpy as np
import tensorflow as tf
import tf_keras
from tf_keras import layers

FILTERS = 2
# Not the official constants, so that a test sees whether they are read from the file.
Z_SCORES = {"ir069": (-3500.0, 1100.0), "ir107": (-1400.0, 2400.0), "lght": (0.05, 3.0)}


def normalised(x):
    return layers.Activation("relu")(layers.BatchNormalization()(x))


def block(x, multiple):
    for _ in range(2):
        x = normalised(layers.Conv2D(multiple * FILTERS, 3, padding="same")(x))
    return x


def build():
    inputs = [layers.Input((size, size, 1)) for size in (192, 192, 48)]
    ir069, ir107, lightning = (
        layers.Lambda(lambda x, mu, scale: (x - mu) / scale, arguments={"mu": mu, "scale": scale})(image)
        for image, (mu, scale) in zip(inputs, Z_SCORES.values(), strict=True)
    )
    lightning = layers.Lambda(lambda x: tf.image.resize(x, (192, 192)))(lightning)
    x, skips = layers.Lambda(lambda images: tf.concat(images, -1))([ir069, ir107, lightning]), []
    for multiple in (1, 2, 4, 8):
        skips.append(block(x, multiple))
        x = layers.MaxPooling2D(2)(skips[-1])
    x = block(x, 32)
    for multiple in (8, 6, 4, 2, 1):
        x = layers.Conv2DTranspose(multiple * FILTERS, 2, strides=2, padding="same")(x)
        x = block(normalised(layers.concatenate([skips.pop(), x]) if skips else x), multiple)
    output = layers.Conv2D(1, 1, padding="same")(x)
    return tf_keras.Model(inputs, [output, output])


if __name__ == "__main__":
    flat_file, folder = sys.argv[1:]
    tf_keras.utils.set_random_seed(0)
    model, rng = build(), np.random.default_rng(0)
    weights = [1.6 * w if w.ndim > 1 else w + rng.uniform(-0.2, 0.2, w.shape) for w in model.get_weights()]
    model.set_weights(weights)
    with h5py.File(flat_file) as file:
        frames = [file[name][:2].astype("float32") for name in Z_SCORES]
    raw = model(frames)[0].numpy()
    gain = 30 / raw.std()  # Spreads the prediction over the range of VIL.
    model.set_weights([*weights[:-2], weights[-2] * gain, (weights[-1] - raw.mean()) * gain + 120])
    model.save(f"{folder}/official.h5")
    np.save(f"{folder}/expected.npy", model(frames)[0].numpy())
