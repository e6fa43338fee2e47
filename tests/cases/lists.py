"""TensorLists and TensorArrays. On the v1 route, tf.TensorArray makes the TensorArray*V3 ops."""

import onnx
from harness import boolean, c64, case, f16, f32, i32, i64, string, tf, weights

from cases._loops import count, loop

raw = tf.raw_ops
FLOATS = {"element_dtype": tf.float32}


def in_both_forms(name, function, *inputs, **options):
    return [
        case(f"{name}_{route}", function, *inputs, route=route, **options)
        for route in ("graphdef", "v1")
    ]


def filled(array, turns, item):
    """The array after a loop has written `item(i)` at each i below `turns`."""
    return loop(turns, lambda i, now: [now.write(i, item(i))], array)[0]


def array_of(x, **options):
    return tf.TensorArray(x.dtype, count(x), clear_after_read=False, **options)


def growing_array(**options):
    return tf.TensorArray(tf.float32, 0, dynamic_size=True, **options)


def list_of(x):
    return raw.TensorListFromTensor(tensor=x, element_shape=tf.shape(x)[1:])


def stack(handle, shape=-1):
    return raw.TensorListStack(input_handle=handle, element_shape=shape, **FLOATS)


def empty_list():
    return raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, **FLOATS)


def copies_no_list_in_a_loop(model):
    bodies = [
        onnx.helper.get_node_attr_value(n, "body") for n in model.graph.node if n.op_type == "Loop"
    ]
    copying = {"ScatterND", "Concat", "Pad"}
    return bodies and not any(node.op_type in copying for body in bodies for node in body.node)


def recurrence(x):
    kernel = weights(3, 3)
    return tf.scan(lambda h, row: tf.tanh(h @ kernel + row), x, tf.zeros_like(x[0]))


def prefixes(x):
    return filled(array_of(x, infer_shape=False), count(x), lambda i: x[: i + 1])


def positives(x):
    def turn(i, kept):
        return [tf.cond(x[i, 0] > 0, lambda: kept.write(kept.size(), x[i]), lambda: kept)]

    return loop(count(x), turn, growing_array(element_shape=[3]))[0].stack()


def written_in_one_branch(x):
    array = tf.TensorArray(tf.float32, 2, infer_shape=False)
    array = tf.cond(count(x) > 2, lambda: array.write(0, tf.boolean_mask(x, x > 0)), lambda: array)
    return array.write(1, tf.boolean_mask(x, x > 0) * 2).stack()


def reads_its_own_writes(x):
    array = tf.TensorArray(tf.float32, count(x) + 1, clear_after_read=False).write(0, x[0])

    def turn(i, array):
        return [array.write(i + 1, array.read(i // 2) + x[i])]

    return loop(count(x), turn, array)[0].stack()


def differing_sizes(x):
    array = tf.TensorArray(tf.float32, 3, infer_shape=False, clear_after_read=False)
    array = array.write(0, x).write(2, x[:1, :2]).write(1, tf.transpose(x))
    return [array.read(i) for i in range(3)]


def overwritten_with_smaller(x):
    array = tf.TensorArray(tf.float32, 2, infer_shape=False)
    return array.write(0, x).write(0, x[1:]).write(1, -x[1:]).stack()


def pushed_in_loop(x):
    def turn(i, handle):
        return [raw.TensorListPushBack(input_handle=handle, tensor=x[i] * 2)]

    return stack(loop(count(x), turn, empty_list())[0], [3])


def popped_in_loop(x):
    def turn(handle, total):
        rest, last = raw.TensorListPopBack(input_handle=handle, element_shape=[3], **FLOATS)
        return rest, total * 0.5 + last

    def goes_on(handle, _):
        return raw.TensorListLength(input_handle=handle) > 0

    return tf.while_loop(goes_on, turn, (list_of(x), tf.zeros([3])))[1]


def pushed_and_popped(x):
    handle = empty_list()
    for item in (x, x[1:], x * 2):
        handle = raw.TensorListPushBack(input_handle=handle, tensor=item)
    handle, last = raw.TensorListPopBack(input_handle=handle, element_shape=-1, **FLOATS)
    joined = raw.TensorListConcatV2(
        input_handle=handle, element_shape=-1, leading_dims=tf.zeros([0], tf.int64), **FLOATS
    )
    return last, joined


def split_and_read(x):
    lengths = tf.stack([1, 0, count(x) - 1])
    array = tf.TensorArray(tf.float32, 3, infer_shape=False, clear_after_read=False)
    array = array.split(x, lengths)
    return array.read(2), array.read(1), array.concat()


def closed(x):
    array = array_of(x).unstack(x)
    rows = array.stack()
    with tf.control_dependencies([rows]), tf.control_dependencies([array.close()]):
        return tf.identity(rows)


def element_shapes(x):
    partly = raw.TensorListReserve(element_shape=[-1, 3], num_elements=2, **FLOATS)
    return [
        raw.TensorListElementShape(input_handle=handle, shape_type=dtype)
        for handle, dtype in [(list_of(x), tf.int64), (partly, tf.int32), (empty_list(), tf.int32)]
    ]


def joined_with_gaps(x):
    """`leading_dims` tells the sizes of the elements that are not set."""
    empty = raw.TensorListReserve(element_shape=[-1, 3], num_elements=3, **FLOATS)
    sizes = tf.fill([3], tf.shape(x, tf.int64)[0])
    handle = raw.TensorListSetItem(input_handle=empty, index=1, item=x)
    return raw.TensorListConcatV2(
        input_handle=handle, element_shape=[-1, 3], leading_dims=sizes, **FLOATS
    )


def list_of_lists(x):
    outer = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=tf.variant)
    outer = raw.TensorListPushBack(input_handle=outer, tensor=list_of(x))
    _, inner = raw.TensorListPopBack(input_handle=outer, element_shape=-1, element_dtype=tf.variant)
    rows = raw.TensorListStack(input_handle=inner, element_shape=-1, **FLOATS)
    return raw.TensorListLength(input_handle=outer), rows


X = f32("N", 3)
STEPS = f32("T", "N", 3)
PLACES = i32(3, values=[4, 0, 2])
LINEAR = {"onnx_check": copies_no_list_in_a_loop}
UNROLLED = {"flags": ["--unroll"], "nodes": {"Loop": 0, "ScatterND": 0, "Pad": 0}}

CASES = [
    *in_both_forms("map", lambda x: tf.map_fn(tf.sin, x), STEPS, empty="N", **LINEAR),
    *in_both_forms("map_nothing", lambda x: tf.map_fn(tf.sin, x), X, empty=True),
    *in_both_forms("map_nested", lambda x: tf.map_fn(lambda y: tf.map_fn(tf.sin, y), x), STEPS),
    *in_both_forms("map_complex", lambda z: tf.map_fn(lambda y: y[::-1], z), c64("N", 2)),
    *in_both_forms("scan", recurrence, STEPS, **LINEAR),
    *in_both_forms("scan_backwards", lambda x: tf.scan(tf.subtract, x, reverse=True), X, **LINEAR),
    *in_both_forms("fold", lambda x: tf.foldr(lambda a, row: a * 0.5 + row, x), X),
    *in_both_forms("unroll_scan", recurrence, f32(5, "N", 3), **UNROLLED),
    *in_both_forms(
        "unroll_growing",
        lambda x: filled(growing_array(), 4, lambda i: x * tf.cast(i, tf.float32)).stack(),
        X,
        **UNROLLED,
    ),
    *in_both_forms(
        "growing",
        lambda x: filled(growing_array(element_shape=[3]), count(x), lambda i: x[i]).stack(),
        X,
        empty=True,
        **LINEAR,
    ),
    *in_both_forms(
        "partly_filled",
        lambda x: filled(array_of(x, element_shape=[3]), count(x) // 2, lambda i: x[i]).stack(),
        X,
    ),
    *in_both_forms("prefixes_joined", lambda x: prefixes(x).concat(), X),
    *in_both_forms("prefix_read", lambda x: prefixes(x).read(count(x) // 2), X),
    *in_both_forms("filter", positives, X),
    *in_both_forms("reads_own_writes", reads_its_own_writes, X),
    *in_both_forms("differing_sizes", differing_sizes, X),
    *in_both_forms("split", split_and_read, X),
    *in_both_forms("concat", lambda x: array_of(x).unstack(x).concat(), STEPS),
    *in_both_forms("size", lambda x: growing_array().write(count(x), x).size(), X),
    *in_both_forms(
        "gather", lambda x, at: array_of(x).unstack(x).gather(at), X, i32("K", high="N")
    ),
    *in_both_forms(
        "scatter",
        lambda x, at: tf.TensorArray(tf.float32, 6, element_shape=[2]).scatter(at, x).stack(),
        f32(3, 2),
        PLACES,
    ),
    *in_both_forms(
        "scatter_growing",
        lambda x, at: growing_array(element_shape=[2]).scatter(at, x).stack(),
        f32(3, 2),
        # With gaps, TensorFlow's lists give uninitialized memory.
        i32(values=[2, 0, 1]),
    ),
    *in_both_forms("unset", lambda x: array_of(x, element_shape=[2]).read(0), X),
    *(
        case(f"map_{spec.dtype.name}", lambda x: tf.map_fn(lambda y: y[::-1], x), spec)
        for spec in (f16("N", 2), i64("N", 2), boolean("N", 2), string("N", 2))
    ),
    case("scan_frozen", recurrence, STEPS, route="frozen", **LINEAR),
    case("scan_saved", recurrence, STEPS, route="saved_model", **LINEAR),
    case(
        "map_sizes_from_data",
        lambda x: tf.map_fn(lambda y: tf.boolean_mask(y, x[0] > 0), x),
        f32("N", "C"),
    ),
    case("close", closed, X, route="v1"),
    case("written_in_one_branch", written_in_one_branch, f32("N")),
    case("overwritten_with_smaller", overwritten_with_smaller, X),
    case("pushed_in_loop", pushed_in_loop, X, empty=True, **LINEAR),
    case("popped_in_loop", popped_in_loop, X, empty=True),
    case("pushed_and_popped", pushed_and_popped, X),
    case(
        "resize",
        lambda x, size: stack(raw.TensorListResize(input_handle=list_of(x), size=size)),
        X,
        i32(values=4),
    ),
    case(
        "scatter_into_new",
        lambda x, at: [
            stack(raw.TensorListScatter(tensor=x, indices=at, element_shape=[2])),
            *(
                stack(
                    raw.TensorListScatterV2(tensor=x, indices=at, element_shape=-1, num_elements=n)
                )
                for n in (-1, 7)
            ),
        ],
        f32(3, 2),
        PLACES,
    ),
    case(
        "concat_old_op",
        lambda x: raw.TensorListConcat(input_handle=list_of(x), element_shape=[None, 3], **FLOATS),
        STEPS,
    ),
    case("element_shape", element_shapes, STEPS),
    case(
        "refuses_unknown_zeros",
        lambda x: array_of(x).read(0),
        X,
        refused="give the TensorArray a full element_shape",
    ),
    case(
        "refuses_two_ranks",
        lambda x: array_of(x, infer_shape=False).write(0, x).write(1, x[0]).read(0),
        X,
        refused="have ranks 2 and 1",
    ),
    case("list_of_lists", list_of_lists, X),
    case("leading_dims", joined_with_gaps, X),
]
