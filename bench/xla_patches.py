"""Times patches, forward and backward, under XLA: TensorFlow's op against tensorferry.tf's."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tensorferry.tf import extract_patches

SHAPE = (32, 30, 30, 192)
WINDOW = [1, 3, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1], "VALID"
ROUNDS = 9


def compiled(extract: Callable[..., Any]) -> Any:
    def forward_and_backward(images: Any, upstream: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(images)
            patches = extract(images, *WINDOW)
        return patches, tape.gradient(patches, images, upstream)

    return tf.function(forward_and_backward, jit_compile=True)


def main() -> None:
    images = tf.random.stateless_normal(SHAPE, (0, 0))
    upstream = tf.random.stateless_normal(extract_patches(images, *WINDOW).shape, (0, 1))
    steps = {"stock": compiled(tf.image.extract_patches), "tensorferry": compiled(extract_patches)}
    for stock, ours in zip(*(step(images, upstream) for step in steps.values()), strict=True):
        np.testing.assert_allclose(ours, stock, atol=1e-5)

    times: dict[str, list[tuple[float, float]]] = {name: [] for name in steps}
    for _ in range(ROUNDS):
        for name, step in steps.items():
            wall, processor = time.perf_counter(), time.process_time()
            step(images, upstream)
            times[name].append((time.perf_counter() - wall, time.process_time() - processor))
    best = {name: 1000 * np.min(rounds, axis=0) for name, rounds in times.items()}
    print(f"{SHAPE}, kernel 3, stride 2; ms, best of {ROUNDS}\n{'':12}{'wall':>8}{'CPU':>8}")
    for name, (wall, processor) in {**best, "ratio": best["stock"] / best["tensorferry"]}.items():
        print(f"{name:12}{wall:8.1f}{processor:8.1f}")


if __name__ == "__main__":
    main()
