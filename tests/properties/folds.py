"""Fold, which TensorFlow spells as the gradient of extracting patches: overlaps add up."""

from functools import partial

from harness import case, f32, tf

from properties.draw import channels_last


def fold_case(draw, window, extract, *, static=False):
    padding = draw.choice(["SAME", "VALID"])
    least_sizes = window.spans if padding == "VALID" else [1] * len(window.spans)
    fixed_sizes = [draw.randint(least, least + 4) for least in least_sizes]
    spatial = fixed_sizes if static else draw.spatial_dims(least_sizes)
    dims = [draw.batch(), *spatial, draw.choice([1, 2, 3, "C<=4"])]

    def fold(x):
        patches = extract(
            x, channels_last(window.kernel), channels_last(window.strides), padding=padding
        )
        # Each copy of a cell gets a value of its own, so one that lands elsewhere shows.
        places = tf.reshape(tf.range(tf.size(patches)) % 7, tf.shape(patches))
        return tf.gradients(patches, x, patches + tf.cast(places, patches.dtype))[0]

    return case(f"{window} {padding} {dims}", fold, f32(*dims))


def image_fold(draw):
    window = draw.window(2)
    extract = partial(tf.image.extract_patches, rates=channels_last(window.rates))
    return fold_case(draw, window, extract)


def volume_fold(draw):
    """TensorFlow has this gradient only for a volume of a fixed size."""
    return fold_case(draw, draw.window(3, dilated=False), tf.extract_volume_patches, static=True)


PROPERTIES = [image_fold, volume_fold]
