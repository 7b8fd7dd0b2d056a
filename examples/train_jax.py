"""Trains a small convolutional classifier with JAX, on batches from the numpy loader.

pcr pack photos/train -o train.pcr
python train_jax.py train.pcr
"""

import argparse

import jax
import jax.numpy as jnp

import pcrecords

Params = dict[str, jax.Array]


def initial_params(classes: int, width: int = 32) -> Params:
    kernel = jax.random.normal(jax.random.key(0), (5, 5, 3, width)) * (2 / 75) ** 0.5
    return {"kernel": kernel, "head": jnp.zeros((width, classes)), "bias": jnp.zeros(classes)}


def mean_loss(params: Params, images: jax.Array, labels: jax.Array) -> jax.Array:
    # Images arrive as uint8, a quarter of the bytes of float32, and are scaled on the device.
    pixels = (images / 255 - 0.5) / 0.25
    layout = ("NHWC", "HWIO", "NHWC")
    maps = jax.lax.conv_general_dilated(
        pixels, params["kernel"], (2, 2), "SAME", dimension_numbers=layout
    )
    logits = jax.nn.relu(maps).mean(axis=(1, 2)) @ params["head"] + params["bias"]
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], axis=1).mean()


@jax.jit
def step(params: Params, images: jax.Array, labels: jax.Array) -> tuple[Params, jax.Array]:
    loss, gradients = jax.value_and_grad(mean_loss)(params, images, labels)
    return {name: value - 0.05 * gradients[name] for name, value in params.items()}, loss


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small classifier with JAX.")
    parser.add_argument("dataset")
    parser.add_argument("--size", type=int, default=64)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()

    # Training drops an incomplete last batch, so `step` is compiled only once.
    loader = pcrecords.Loader(args.dataset, args.batch_size, size=args.size, level="standard")
    params = initial_params(len(loader.dataset.classes))
    for epoch in range(args.epochs):
        losses = []
        for batch in loader:
            params, loss = step(params, batch.images, batch.labels)
            losses.append(loss)
        print(f"epoch {epoch}: loss {jnp.stack(losses).mean():.3f}")


if __name__ == "__main__":
    main()
