#!/usr/bin/env python3
"""Makes patches.pb: a strided convolution and then patches, for images of any size."""

import argparse
from pathlib import Path

import numpy as np
import tensorflow as tf


def build_graph() -> tf.Graph:
    kernel = np.random.default_rng(0).normal(0, 0.2, (3, 3, 3, 8)).astype(np.float32)
    with tf.Graph().as_default() as graph:
        image = tf.compat.v1.placeholder(tf.float32, [None, None, None, 3], name="image")
        features = tf.nn.relu(tf.nn.conv2d(image, kernel, 2, "SAME"), name="features")
        tf.image.extract_patches(
            features, [1, 3, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1], "SAME", name="patches"
        )
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).with_name("patches.pb")
    parser.add_argument("output", nargs="?", type=Path, default=default)
    content = build_graph().as_graph_def().SerializeToString(deterministic=True)
    parser.parse_args().output.write_bytes(content)


if __name__ == "__main__":
    main()
