"""The preprocessing and augmentation layers of both versions."""

import functools
import json

import keras
import numpy as np
import pytest
import tf_keras
from harness.command import run_command
from harness.keras_check import assert_same_results, both_versions, check_model, convert_file, save
from harness.keras_files import rewrite
from harness.keras_functions import check_functions, model_of, weights

FIRST = {"data_format": "channels_first"}
MODES = ("int", "one_hot", "multi_hot", "count")
WORDS = ["d", "a", "ça", "bb"]


def adapted(layer, data):
    layer.adapt(data)
    return layer


@both_versions
def test_scaling(api, tmp_path):
    layers = api.layers
    functions = {
        "rescaling": lambda photo, x: (
            layers.Rescaling(1 / 127.5, -1)(photo),
            layers.Rescaling([1, 2, 3, 4, 5, 6.5], [0.5] * 6)(x),
            layers.Rescaling(3)(x),
        ),
        "given": lambda i, fixed: (
            layers.Normalization(mean=weights(6), variance=[0, 1, 2, 3, 4, 5])(i),
            layers.Normalization(None, mean=1.0, variance=4.0, invert=True)(fixed),
            layers.Normalization(1, mean=weights(4), variance=weights(4) ** 2)(fixed),
        ),
        "adapted": lambda fixed: [
            adapted(layers.Normalization(axis), weights(9, 4, 6) * 3 + 1)(fixed)
            for axis in (-1, 1, (1, 2), None)
        ],
    }
    check_functions(api, functions, tmp_path)


@both_versions
def test_resizing_and_cropping(api, tmp_path):
    layers = api.layers
    methods = ("bilinear", "nearest", "bicubic", "lanczos5")
    functions = {
        "resizing": lambda image: [layers.Resizing(5, 13, method)(image) for method in methods],
        "to_aspect": lambda image: layers.Resizing(4, 7, crop_to_aspect_ratio=True)(image),
        "single": lambda image: layers.Resizing(4, 7)(image[0]),
        "center_crop": lambda patch: (
            layers.CenterCrop(5, 3)(patch),
            layers.CenterCrop(5, 9)(patch),
        ),
        # The images are large enough at one of the sizes.
        "open_crop": lambda image: layers.CenterCrop(10, 7)(image),
        "random_crop": lambda patch: layers.RandomCrop(4, 5)(patch),
    }
    check_functions(api, functions, tmp_path)


def test_image_layers_of_keras3(tmp_path):
    layers = keras.layers
    equalization = layers.ContrastLimitedAdaptiveHistogramEqualization
    functions = {
        "resizing": lambda image, patch: (
            layers.Resizing(9, 4, pad_to_aspect_ratio=True, fill_value=2.0, antialias=True)(image),
            layers.Resizing(3, 7, **FIRST)(patch),
        ),
        "center_crop": lambda patch: layers.CenterCrop(3, 2, **FIRST)(patch),
        "auto_contrast": lambda image: (
            layers.AutoContrast((0, 1))(image),
            layers.AutoContrast()(image * np.float32([40, 0, 200])),
        ),
        "equalization": lambda image: (
            equalization(tile_grid_size=(2, 3))(image * 255),
            equalization((0, 1), 0, (3, 2))(image),
        ),
        "pipeline": lambda image: layers.Pipeline(
            [layers.Rescaling(2.0), layers.RandomFlip(), layers.Resizing(4, 5)]
        )(image),
    }
    check_functions(keras, functions, tmp_path)


def augmentations(api):
    layers = api.layers
    both = [
        layers.RandomBrightness(0.2, (0, 1)),
        layers.RandomContrast(0.3, seed=1),
        layers.RandomFlip("vertical"),
        layers.RandomRotation(0.2, "constant", "nearest", fill_value=1.0),
        layers.RandomTranslation(0.1, 0.2),
        layers.RandomZoom(0.1, 0.2),
    ]
    if api is tf_keras:
        return [*both, layers.RandomHeight(0.2), layers.RandomWidth(0.2)]
    with_factor = (
        "RandomColorDegeneration RandomHue RandomPosterization RandomSaturation RandomSharpness"
    )
    plain = (
        "AugMix CutMix MixUp Mosaic RandAugment RandomColorJitter "
        "RandomElasticTransform RandomErasing RandomGaussianBlur RandomGrayscale RandomInvert "
        "RandomPerspective RandomShear Solarization"
    )
    both += [getattr(layers, name)(1) for name in with_factor.split()]
    # Keras can put Equalization into a model only as a step of another layer.
    both.append(layers.Pipeline([layers.Equalization(bins=16), layers.RandomFlip()]))
    return [
        *both,
        layers.MaxNumBoundingBoxes(3),
        *(getattr(layers, name)() for name in plain.split()),
    ]


@both_versions
def test_augmentation_is_off(api, tmp_path):
    functions = {
        layer.name: lambda image, layer=layer: layer(image) for layer in augmentations(api)
    }
    # Keras 3 cannot write all of these to an .h5 file.
    suffixes = [".keras"] if api is keras else [".keras", ".h5"]
    check_functions(api, functions, tmp_path, targets=["onnx"], suffixes=suffixes)


@both_versions
def test_categories(api, tmp_path):
    layers = api.layers
    functions = {
        "discretization": lambda row: [
            layers.Discretization([-1, 0, 2.5], output_mode=mode)(
                row[:, :1] if mode == "one_hot" else row
            )
            for mode in MODES
        ],
        "adapted": lambda x: adapted(layers.Discretization(num_bins=5), weights(300))(x),
        "encoding": lambda ids, label: (
            layers.CategoryEncoding(6)(ids),
            layers.CategoryEncoding(7, "count")(ids),
            layers.CategoryEncoding(6, "count")(ids[0]),
            layers.CategoryEncoding(6, "one_hot")(label),
            layers.CategoryEncoding(6, "multi_hot")(label),
        ),
        "weighted": lambda ids, row: layers.CategoryEncoding(6, "count")(ids, count_weights=row),
    }
    check_functions(api, functions, tmp_path)


def test_categories_of_higher_rank(tmp_path):
    functions = {
        mode: lambda j, mode=mode: keras.layers.CategoryEncoding(6, mode)(j) for mode in MODES[1:]
    }
    check_functions(keras, functions, tmp_path)


@both_versions
def test_integer_lookup(api, tmp_path):
    def lookup(**options):
        return api.layers.IntegerLookup(vocabulary=[4, 1, -7, 2], **options)

    functions = {
        "plain": lambda i: (lookup()(i), lookup(mask_token=0, num_oov_indices=3)(i)),
        "inverse": lambda j: (lookup(invert=True)(j), lookup(invert=True, mask_token=9)(j - 1)),
        "one_hot": lambda label: lookup(output_mode="one_hot")(label),
        "encoded": lambda ids: (
            lookup(output_mode="multi_hot", mask_token=0)(ids),
            lookup(output_mode="count", max_tokens=8, pad_to_max_tokens=True)(ids),
            lookup(output_mode="tf_idf", idf_weights=[0.5, 1.0, 2.0, 4.0])(ids),
        ),
    }
    check_functions(api, functions, tmp_path)


@both_versions
def test_string_lookup(api, tmp_path):
    def lookup(**options):
        return api.layers.StringLookup(vocabulary=WORDS, **options)

    def vectorization(**options):
        return api.layers.TextVectorization(
            standardize=None, split=None, vocabulary=WORDS, **options
        )

    functions = {
        "plain": lambda text: (lookup()(text), lookup(mask_token="")(text)),
        "inverse": lambda ids: lookup(invert=True, oov_token="?")(ids),
        "encoded": lambda text: lookup(output_mode="count")(text),
        "vectorization": lambda text: (
            vectorization(output_sequence_length=6)(text),
            vectorization(output_mode="multi_hot")(text),
        ),
    }
    check_functions(api, functions, tmp_path, targets=["onnx"])


@both_versions
def test_adapted_vocabularies(api, tmp_path):
    layers = api.layers
    numbers = np.array([[1, 2, 2], [4, 2, 2]])
    functions = {
        "integers": lambda i: adapted(layers.IntegerLookup(mask_token=0), numbers)(i),
        "tf_idf": lambda ids: adapted(layers.IntegerLookup(output_mode="tf_idf"), numbers)(ids),
        "strings": lambda text: adapted(layers.StringLookup(mask_token=""), WORDS)(text),
    }
    check_functions(api, functions, tmp_path, targets=["onnx"], suffixes=[".keras"])


def test_spectrograms(tmp_path):
    # Its named windows need SciPy, and only shape the first weights.
    stft = functools.partial(keras.layers.STFTSpectrogram, window=None)
    mel = keras.layers.MelSpectrogram
    modes = ("log", "magnitude", "psd", "real", "imag", "stft", "angle")
    functions = {
        "mel": lambda sound: (
            mel(32, 8, num_mel_bins=5, top_db=12.0, ref_power=2.0)(sound),
            mel(32, 5, 21, "hamming", 8000, 4, 300, 3000, power_to_db=False, mag_exp=1.0)(sound),
        ),
        "stft": lambda x: [stft(mode, 4, 3, 8, padding="same")(x) for mode in modes],
        "layouts": lambda fixed: (
            stft("real", 4, expand_dims=True)(fixed),
            stft("real", 4, **FIRST)(fixed),
            stft("imag", 4, expand_dims=True, **FIRST)(fixed),
        ),
    }
    check_model(model_of(keras, functions), tmp_path)


def refusal_of(api, function, path):
    path = save(model_of(api, {"refused": function}), path)
    return run_command("convert", path, "-o", path.with_suffix(".onnx"), status=1).stderr


def test_a_vocabulary_that_was_not_saved_is_refused(tmp_path):
    layer = adapted(keras.layers.IntegerLookup(), np.arange(4))
    message = refusal_of(keras, lambda i: layer(i), tmp_path / "model.h5")
    assert "the file does not hold its vocabulary" in message


@both_versions
def test_augmentation_that_stays_on_is_refused(api, tmp_path):
    layer = api.layers.RandomFlip()
    message = refusal_of(api, lambda image: layer(image, training=True), tmp_path / "model.keras")
    assert "turns its augmentation on" in message


#: Keras 3.5 shrank the middle 6 rows to 3, and 3.7 took 3 of those rows and 3 columns.
EARLIER_CROPS = {
    "3.5.0": lambda x: np.asarray(keras.ops.image.resize(x[:, 1:7], (3, 3))),
    "3.7.0": lambda x: x[:, 1:4, :3],
    "3.15.0": lambda x: x,
}


@pytest.mark.parametrize("version", EARLIER_CROPS)
def test_earlier_versions_crop_in_their_own_way_and_overrule_training(version, tmp_path):
    layer = keras.layers.RandomCrop(3, 3)
    model = model_of(keras, {"crop": lambda patch: layer(patch, training=True)})
    path = save(model, tmp_path / "model.keras")
    rewrite(path, "metadata.json", lambda _: json.dumps({"keras_version": version}))
    x = weights(2, 8, 6, 4)
    assert_same_results(convert_file(path, "onnx"), [x], [EARLIER_CROPS[version](x)])
