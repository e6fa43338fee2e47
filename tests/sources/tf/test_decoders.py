"""Models that begin by decoding a file."""

import numpy as np
import pytest
from harness import assert_matches, convert, tf, weights
from harness.handmade import graph_written_to, inspect, placeholder, refusal, run_graph

import tensorferry

io = tf.io
FILTER = weights(3, 3, 3, 2)
IMAGES = np.random.default_rng(0).integers(0, 256, [3, 9, 7, 3], np.uint8)


def classify(files):
    """As serving signatures do it."""

    def prepare(file):
        return tf.image.resize(io.decode_jpeg(io.decode_base64(file), 3), [6, 6]) / 255

    images = tf.map_fn(prepare, files, fn_output_signature=tf.float32)
    return tf.nn.conv2d(images, FILTER, 1, "VALID")


@pytest.mark.parametrize(
    ("form", "kind"), [("function", "onnx"), ("function", "tflite"), ("tf1", "onnx")]
)
def test_a_batch_of_images_in_base64(tmp_path, form, kind):
    path = tmp_path / "model"
    if form == "tf1":
        with graph_written_to(path):
            classify(placeholder("files", [None], tf.string))
    else:
        function = tf.function(classify, input_signature=[tf.TensorSpec([None], tf.string)])
        tf.saved_model.save(tf.Module(), str(path), function.get_concrete_function())
    report = inspect(path)
    assert report["inputs"] == [{"name": "files", "dtype": "uint8", "shape": ["N", "H", "W", 3]}]
    assert "starts behind their decoding: feed 'files'" in report["notes"][0]
    model = convert(path, tmp_path, target=kind)
    for images in IMAGES, IMAGES[:1, :5]:
        jpegs = [io.encode_jpeg(image) for image in images]
        (result,) = model.run({"files": np.stack([io.decode_jpeg(x) for x in jpegs])}).values()
        assert_matches(result, classify(io.encode_base64(jpegs)).numpy())


def test_the_sample_rate_is_an_input_only_if_it_is_used(tmp_path):
    with graph_written_to(path := tmp_path / "graph.pb"):
        audio, rate = tf.audio.decode_wav(placeholder("wav", [], tf.string), 1, 8)
        tf.divide(tf.negative(audio, "quiet"), tf.cast(rate, tf.float32), "y")
    assert [each["name"] for each in inspect(path, "--outputs", "quiet")["inputs"]] == ["wav"]
    samples = np.float32([[0.5], [-0.25], [0.125]])
    expected = run_graph(path, "y:0", {"wav:0": tf.audio.encode_wav(samples, 8000).numpy()})
    inputs = {"wav": np.pad(samples, [(0, 5), (0, 0)]), "wav_sample_rate": np.array(8000, np.int32)}
    assert_matches(convert(path, tmp_path).run(inputs)["y:0"], expected)


def test_verify_writes_each_kind_of_file(tmp_path):
    def from_record(record):
        spec = {"image": io.FixedLenFeature([], tf.string)}
        return io.decode_png(io.parse_single_example(record, spec)["image"], 1)

    def seconds(file):
        audio, rate = tf.audio.decode_wav(file, desired_channels=2)
        return audio / tf.cast(rate, tf.float32)

    decoders = {
        "jpeg": lambda file: io.decode_jpeg(file, 3, dct_method="INTEGER_ACCURATE"),
        "png": lambda file: io.decode_png(file, 4, tf.uint16),
        "bmp": lambda file: io.decode_bmp(file, 3),
        "any": lambda file: io.decode_image(file, 3, tf.float32, expand_animations=False),
        "gif": io.decode_gif,
        "raw": lambda file: io.decode_raw(file, tf.int32, little_endian=False),
        "wav": seconds,
        "record": from_record,
    }
    with graph_written_to(path := tmp_path / "graph.pb"):
        for name, decode in decoders.items():
            tf.identity(decode(placeholder(name, [], tf.string)), f"{name}_out")
    options = {"outputs": [f"{name}_out" for name in decoders], "shapes": "gif=1,?,?,3"}
    report = tensorferry.convert(path, **options)
    assert any("dct_method=INTEGER_ACCURATE" in note for note in report.notes)
    result = tensorferry.verify(path, report, **options)
    assert result.ok and len(result.comparisons) == 4 * len(decoders), result


def test_the_old_decode_image_chooses_among_decoders(tmp_path):
    def decode(file):
        with tf.name_scope("decode_image"):
            is_gif = tf.equal(tf.strings.substr(file, 0, 3), b"GIF")

            def other():
                return tf.cond(is_gif, lambda: io.decode_gif(file), lambda: io.decode_png(file, 3))

            image = tf.cond(io.is_jpeg(file), lambda: io.decode_jpeg(file, 3), other)
        return tf.ensure_shape(image, [None, None, 3])

    with graph_written_to(path := tmp_path / "graph.pb"):
        images = tf.map_fn(decode, placeholder("files", [None], tf.string), tf.uint8)
        tf.cast(images, tf.float32, "y")
    expected = run_graph(path, "y:0", {"files:0": [io.encode_png(x).numpy() for x in IMAGES]})
    assert_matches(
        convert(path, tmp_path, "--outputs", "y").run({"files": IMAGES})["y:0"], expected
    )


def test_a_sample_image_in_the_graph_is_fed_over(tmp_path):
    sample = io.encode_png(IMAGES[0]).numpy()
    with graph_written_to(path := tmp_path / "graph.pb"):
        tf.cast(io.decode_jpeg(tf.constant(sample, name="contents"), 3), tf.float32, "y")
    result = convert(path, tmp_path).run({"contents": IMAGES[1]})["y:0"]
    assert_matches(result, IMAGES[1].astype(np.float32))


def test_bytes_that_the_model_computes_are_refused(tmp_path):
    with graph_written_to(path := tmp_path / "graph.pb"):
        first, second = (placeholder(name, [], tf.string) for name in "ab")
        file = tf.where(placeholder("which", [], tf.bool), first, second)
        tf.cast(io.decode_png(file, 3, name="decode"), tf.float32, "y")
    assert "--inputs decode:0" in refusal(path, status=1)
