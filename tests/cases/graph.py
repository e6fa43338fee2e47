"""Constants, placeholders, identities, calls, and the ops that do nothing to a result."""

import numpy as np
from harness import c64, case, f32, i64, string, tf

raw = tf.raw_ops
X = f32("N", 3)
DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64"


def constants(x):
    return x, [tf.constant(np.array([[0, 1, 100]]).astype(dtype)) for dtype in DTYPES.split()]


def short_constants(x):
    """A constant may hold fewer values than its shape."""
    return x, [tf.constant(values, shape=[2, 3]) for values in (0.0, 7, "text", 1 + 2j)]


def repeated_last_value(x):
    return x + tf.compat.v1.constant([1.0, 2.0], shape=[3])


def after(make_op):
    def model(x):
        with tf.control_dependencies([make_op(x)]):
            return x + 1

    return model


@tf.function(autograph=False)
def swap(x, y):
    return y * 2, x


@tf.function(autograph=False)
def checked_swaps(x):
    tf.debugging.Assert(tf.size(x) >= 0, [x])
    return swap(*swap(x, -x))


@tf.function(autograph=False)
def with_text(x):
    return x * 2, tf.strings.as_string(x)


def second_placeholder(x):
    """PlaceholderV2 exists only in old graphs."""
    old = tf.compat.v1.GraphDef(versions={"producer": 22})
    node = old.node.add(name="extra", op="PlaceholderV2")
    node.attr["dtype"].type = tf.float32.as_datatype_enum
    node.attr["shape"].shape.dim.add(size=3)
    return x + tf.import_graph_def(old, return_elements=["extra:0"])[0]


CASES = [
    case("constants", constants, X),
    case("short_constants", short_constants, X),
    case("repeated_last_value", repeated_last_value, X, route="v1"),
    case("no_inputs", lambda: tf.constant([1.5, 2.5])),
    case("unused_input", lambda x, _: x, X, i64("K")),
    case(
        "placeholder_with_default",
        lambda x: x * raw.PlaceholderWithDefault(input=[1.0, 2.0, 3.0], shape=[3]),
        X,
    ),
    case(
        "unused_placeholder",
        lambda x: (second_placeholder(x), -x)[1],
        X,
        route="v1",
    ),
    *(
        case(op, lambda x, op=op: getattr(raw, op)(input=x), X, exact=True, nodes={"*": 1})
        for op in ("Identity", "Snapshot", "StopGradient", "PreventGradient")
    ),
    *(
        case(op, lambda x, op=op: getattr(raw, op)(tensor=x, message=""), X, exact=True)
        for op in ("CheckNumerics", "CheckNumericsV2")
    ),
    case("identity_n", lambda *all: tf.identity_n(all), X, c64("K"), string("K"), exact=True),
    case("print", lambda x: raw.Print(input=x, data=[tf.strings.as_string(x)], first_n=0), X),
    case("print_v2", after(lambda x: raw.PrintV2(input=tf.strings.format("{}", tf.rank(x)))), X),
    case("no_op", after(lambda _: tf.no_op()), X),
    case("assert", after(lambda x: tf.debugging.assert_less(x, 9.0)), X, nodes={"*": 1}),
    case(
        "assert_v1",
        after(lambda x: tf.debugging.assert_less(x, 9.0)),
        X,
        route="v1",
        nodes={"*": 1},
    ),
    case("call", lambda x: swap(x, x + 1), X),
    case("stateful_call", checked_swaps, X),
    case("call_with_unused_result", lambda x: with_text(x)[0], X),
]
