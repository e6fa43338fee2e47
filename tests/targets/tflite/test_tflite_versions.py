"""Our operators' versions against those that TensorFlow's converter writes for the same model."""

import dataclasses

import pytest
from ai_edge_litert import schema_py_generated as schema
from harness import boolean, case, check, f32, i32, i64, string, tensor, tf, weights
from harness.tflite_target import OP_NAMES
from tensorflow.lite.python import convert as peer

IMAGE = f32(1, 6, 6, 4)


def plain_layers(x, rows):
    return [
        tf.nn.conv2d(x, weights(3, 3, 4, 2), 1, "SAME"),
        tf.nn.depthwise_conv2d(x, weights(2, 2, 4, 1), [1] * 4, "SAME"),
        tf.nn.conv2d_transpose(x, weights(2, 2, 3, 4), [1, 12, 12, 3], 2),
        tf.nn.max_pool2d(x, 2, 2, "SAME"),
        tf.nn.avg_pool2d(x, 2, 2, "SAME"),
        tf.compat.v1.image.resize_bilinear(x, [5, 9]),
        tf.compat.v1.image.resize_nearest_neighbor(x, [5, 9]),
        rows @ weights(4, 3) + weights(3),
        tf.nn.depth_to_space(x, 2),
        tf.nn.space_to_depth(x, 2),
        tf.nn.softmax(x),
        tf.nn.gelu(x),
        tf.nn.leaky_relu(x),
        tf.nn.top_k(tf.cast(x, tf.int32), 2).values,
    ]


def layers_with_settings(x):
    widened = tf.nn.conv2d_transpose(x, weights(2, 2, 3, 4), [1, 12, 12, 3], 2)
    return [
        tf.nn.conv2d(x, weights(3, 3, 2, 2), 1, "SAME"),
        tf.nn.depthwise_conv2d(x, weights(2, 2, 4, 1), [1] * 4, "SAME", dilations=[2, 2]),
        tf.nn.relu(widened + weights(3)),
        tf.image.resize(x, [5, 9]),
        tf.image.resize(x, [5, 9], "nearest"),
        x @ tf.sin(tf.transpose(x, [0, 1, 3, 2])),
    ]


def moves(x):
    rank = x.shape.rank
    return [
        tf.transpose(x),
        tf.slice(x, [1] * rank, [1] * rank),
        x[..., ::2],
        tf.reverse(x, [0]),
        tf.tile(x, [2] * rank),
        tf.concat([x, x[:1]], 0),
        tf.gather(x, [1, 0, 1, 1]),
        tf.gather_nd(x, [[1, 0], [0, 1], [1, 1]]),
        tf.broadcast_to(x, [3, *x.shape]),
    ]


def arithmetic(x, y):
    amounts = [[1, 0]] * x.shape.rank
    return [
        *(op(x, y) for op in (tf.add, tf.subtract, tf.multiply, tf.minimum, tf.maximum)),
        *(op(x, y) for op in (tf.less, tf.less_equal, tf.equal)),
        *(op(x, 0) for op in (tf.reduce_sum, tf.reduce_max, tf.cumsum)),
        tf.where(x < y, x, y),
        tf.pad(x, amounts),
        tf.pad(x, amounts, constant_values=3),
        tf.pad(x, amounts, "REFLECT"),
    ]


CASES = [
    case("plain_layers", plain_layers, IMAGE, f32(2, 4)),
    case("layers_with_settings", layers_with_settings, IMAGE),
    case("signs_of_int32", lambda x: [tf.abs(x), tf.sign(x), -x], i32(3)),
    case("transpose_6d", tf.transpose, f32(2, 3, 2, 3, 2, 3)),
    case("equal_strings", tf.equal, string(3), string(3)),
    case("moves_of_bool", moves, boolean(2, 3)),
    *(
        case(
            f"{function.__name__}_of_{dtype}_{len(shape)}d", function, *[tensor(dtype, *shape)] * n
        )
        for function, n in [(moves, 1), (arithmetic, 2)]
        for dtype, shape in [("float32", (2, 3)), ("int64", (2, 3)), ("float32", (2, 3, 2, 2, 3))]
    ),
    case(
        "broadcast_5d", lambda x, y: [x - y, x / y, tf.minimum(x, y)], f32(2, 1, 2, 1, 3), f32(2, 3)
    ),
    *(
        case(f"cast_to_{dtype}", lambda x, dtype=dtype: tf.cast(x, dtype), i64(3, high=9))
        for dtype in ("float32", "float16", "float64", "int8", "uint16", "uint32")
    ),
]


def versions_in(content: bytes) -> dict[str, int]:
    codes = schema.ModelT.InitFromPackedBuf(content).operatorCodes
    by_version = sorted(codes, key=lambda code: code.version)
    return {OP_NAMES[code.builtinCode]: code.version for code in by_version}


def oldest_runtime_of(content: bytes) -> bytes:
    model = schema.ModelT.InitFromPackedBuf(content)
    (entry,) = (each for each in model.metadata if each.name == b"min_runtime_version")
    return model.buffers[entry.buffer].data.tobytes()


def assert_tensorflow_restates_it_alike(content: bytes) -> None:
    """It works the versions out anew when it writes a file that it has read."""
    restated = peer.mlir_to_flatbuffer(peer.flatbuffer_to_mlir(content))
    assert versions_in(content) == versions_in(restated)
    assert oldest_runtime_of(content) == oldest_runtime_of(restated)


@pytest.mark.parametrize("the_case", CASES, ids=lambda each: each.name)
def test_versions_are_those_of_tensorflow(the_case, tmp_path):
    # TensorFlow's converter writes no guards.
    check(dataclasses.replace(the_case, flags=["--assume-finite"]), "tflite", tmp_path)
    content = (tmp_path / "converted.tflite").read_bytes()
    assert_tensorflow_restates_it_alike(content)
    ours = versions_in(content)

    specs = [tf.TensorSpec(spec.dims, spec.dtype.name) for spec in the_case.inputs]
    function = tf.function(the_case.function, autograph=False).get_concrete_function(*specs)
    theirs = versions_in(tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())

    shared = ours.keys() & theirs.keys()
    assert len(shared) >= len(ours) / 2
    assert {name: ours[name] for name in shared} == {name: theirs[name] for name in shared}


def test_tensorflow_reads_loops_branches_and_reshapes_to_scalars(tmp_path):
    def function(x):
        return tf.scan(lambda total, y: tf.cond(y < 0, lambda: -total, lambda: total + y), x)

    check(case("scan", function, f32("T")), "tflite", tmp_path)
    assert_tensorflow_restates_it_alike((tmp_path / "converted.tflite").read_bytes())
