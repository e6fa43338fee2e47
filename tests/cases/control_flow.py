"""Branches and loops, as functions, as TF1 dataflow, and lowered as in TF2's frozen graphs."""

from harness import bf16, boolean, c64, case, f32, i32, i64, string, tensor, tf, weights
from harness.oracle import v1_graph

from cases._loops import count, loop

raw = tf.raw_ops
FLIPS = [{"N": 1}, {"N": 2}, {"N": 3}, {"N": 6}]


def is_odd(x):
    """A predicate that takes both values over FLIPS."""
    return tf.equal(count(x) % 2, 1)


def in_all_forms(name, function, *inputs, **options):
    return [
        case(f"{name}_{route}", function, *inputs, route=route, **{"sizes": FLIPS, **options})
        for route in ("graphdef", "v1", "frozen")
    ]


def nested_conditions(x):
    def inner():
        return tf.cond(count(x) > 2, lambda: x * 3, lambda: tf.ones_like(x))

    return tf.cond(is_odd(x), inner, lambda: tf.cond(count(x) > 2, lambda: -x, lambda: x + 7))


def one_predicate_twice(x):
    odd = is_odd(x)
    first = tf.cond(odd, lambda: x + 1, lambda: x * 2)
    return tf.cond(odd, lambda: tf.sin(first), lambda: first - 5), first


def shared_draw(x):
    def draw():
        noise = tf.random.uniform(tf.shape(x))
        return noise, -noise

    return tf.add(*tf.cond(is_odd(x), draw, lambda: (x, x)))


def nested_loops(x):
    def outer(i, total):
        return loop(i, lambda j, part: [part * 0.5 + tf.cast(i * j, tf.float32)], total)

    return loop(count(x), outer, x)


def condition_in_loop(x):
    def turn(i, total):
        return [tf.cond(tf.equal(i % 2, 0), lambda: total + x[i], lambda: total * 0.5)]

    return loop(count(x), turn, tf.zeros([3]))


def loop_in_condition(x):
    def repeat():
        return loop(count(x), lambda i, a, b: [b, a + b], x, x * 2)

    return tf.cond(is_odd(x), repeat, lambda: (x, -x))


def growing(x):
    def turn(i, rows):
        return [tf.concat([rows, x[i : i + 1] * 2], 0)]

    return loop(count(x), turn, tf.zeros([0, 3]), invariants=[[None, 3]])


def grows_from_what_it_holds(x):
    def turn(i, rows):
        last = tf.cond(i > 0, lambda: rows[0], lambda: tf.ones([3]))
        return [tf.concat([[last + x[i]], rows], 0)]

    return loop(count(x), turn, tf.zeros([0, 3]), invariants=[[None, 3]])


def collatz(n):
    def step(n, steps):
        return tf.where(tf.equal(n % 2, 0), n // 2, 3 * n + 1), steps + 1

    return tf.while_loop(lambda n, _: n > 1, step, (n, 0))


def constant_through_loop(x):
    def turn(i, total, axis):
        return total + tf.reduce_sum(x, axis), axis

    return loop(count(x), turn, tf.zeros([3]), 0, invariants=[None, []])[0]


def grows_from_nothing(x):
    """Nothing else in its body has an open size."""
    shapes = tf.TensorShape([]), tf.TensorShape([None, 3])
    start = 0, tf.zeros([0, 3])
    return tf.while_loop(
        lambda i, _: i < 3, lambda i, rows: (i + 1, tf.concat([rows, x[None]], 0)), start, shapes
    )


def unsupported(x):
    return tf.strings.to_number(tf.strings.as_string(x))


def with_gradient(function):
    """The forward pass, after a gradient has added its optionals and accumulators to it."""

    def model(x):
        y = function(x)
        tf.gradients(y, x)
        return y

    return model


def by_number(x, number):
    return tf.switch_case(number, [lambda: x + 1, lambda: x[:1], lambda: x * 3])


def on_truth(x):
    def constant(value):
        return tf.function(lambda: tf.constant(value)).get_concrete_function()

    branches = {"then_branch": constant(1), "else_branch": constant(2)}
    for branch in branches.values():
        branch.add_to_graph()
    return raw.If(cond=x, input=[], Tout=[tf.int32], **branches)


def merge_position(x):
    no, yes = raw.Switch(data=x, pred=is_odd(x))
    return raw.Merge(inputs=[yes * 2, no - 1])


def stateful(function):
    def branch():
        with tf.control_dependencies([tf.debugging.Assert(True, [0])]):
            return function()

    return branch


def ladder(x, rung=0):
    if rung == 6:
        return x
    return tf.cond(count(x) > rung, lambda: ladder(x + 1, rung + 1), lambda: x)


def wrapped_v1(x):
    """TF1 dataflow inside a function, as in a TF1 model that TF2 has saved again."""
    with v1_graph() as graph:
        y = condition_in_loop(tf.compat.v1.placeholder(x.dtype, x.shape, "x"))[0]

    def imported(x):
        return tf.import_graph_def(graph.as_graph_def(), {"x:0": x}, [y.name])

    return tf.compat.v1.wrap_function(imported, [tf.TensorSpec.from_tensor(x)])(x)


def random_turns(x):
    return loop(count(x), lambda i, y: [y + tf.floor(tf.random.uniform([]))], x)


X = f32("N", 3)
NUMBER = i32(values=lambda sizes: sizes["N"] - 2)
NUMBERS = [{"N": n} for n in range(1, 7)]
UNROLLED = {"flags": ["--unroll"], "nodes": {"Loop": 0, "If": 0}, "sizes": None}

CASES = [
    *in_all_forms("cond", lambda x: tf.cond(is_odd(x), lambda: x + 1, lambda: x * x), X),
    *in_all_forms("cond_sizes", lambda x: tf.cond(is_odd(x), lambda: x[1:], lambda: x[:, :2]), X),
    *in_all_forms("cond_constants", lambda x: tf.cond(is_odd(x), lambda: 1, lambda: 2), X),
    *in_all_forms("cond_nested", nested_conditions, X),
    *in_all_forms("cond_same_predicate", one_predicate_twice, X),
    *in_all_forms("cond_shared_draw", shared_draw, X, nodes={"If": 1}, opsets=[13, 21]),
    *in_all_forms(
        "cond_guards_an_index",
        lambda x: tf.cond(count(x) > 2, lambda: tf.gather(x, 2), lambda: x[0]),
        X,
    ),
    *in_all_forms(
        "cond_complex", lambda z: tf.cond(is_odd(z), lambda: z[::-1], lambda: z), c64("N", 2)
    ),
    *in_all_forms(
        "cond_folds",
        lambda x: tf.cond(tf.shape(x)[1] > 5, lambda: unsupported(x), lambda: x + 1),
        X,
        nodes={"If": 0},
    ),
    *in_all_forms("case", by_number, X, NUMBER, sizes=NUMBERS),
    *in_all_forms("while", lambda x: loop(count(x), lambda i, y: [y * 0.5 + x], x), X, empty=True),
    *in_all_forms("while_nested", nested_loops, X),
    *in_all_forms("while_with_cond", condition_in_loop, X),
    *in_all_forms("cond_with_while", loop_in_condition, X),
    *in_all_forms("while_growing", growing, X, empty=True),
    *in_all_forms("while_on_data", collatz, i64(low=5, high=99), sizes=None),
    *in_all_forms("unroll_nested", nested_loops, f32(4, 3), **UNROLLED),
    *in_all_forms("unroll_with_cond", condition_in_loop, f32(4, 3), **UNROLLED),
    case("cond_on_input", lambda p, x: tf.cond(p, lambda: x, lambda: -x), boolean(), X),
    case(
        "cond_strings",
        lambda s: tf.cond(is_odd(s), lambda: s, lambda: tf.constant(["no"])),
        string("N"),
        sizes=FLIPS,
    ),
    case(
        "cond_stateful",
        lambda x: tf.cond(is_odd(x), stateful(lambda: x + 1), lambda: x),
        X,
        sizes=FLIPS,
    ),
    case(
        "case_stateful",
        lambda x, number: tf.switch_case(number, [stateful(lambda: x + 1), lambda: -x]),
        X,
        NUMBER,
        sizes=NUMBERS,
    ),
    case("case_folds", lambda x: by_number(x, tf.shape(x)[1] - 2), X, nodes={"If": 0}),
    case(
        "case_of_predicates",
        lambda x: tf.case([(count(x) > 4, lambda: x), (is_odd(x), lambda: -x)], lambda: x * x),
        X,
        route="v1",
        sizes=FLIPS,
    ),
    *in_all_forms("cond_deep", ladder, X),
    case("dataflow_in_function", wrapped_v1, X),
    case("if_on_number", on_truth, f32(values=0.5)),
    case("if_on_tensor", on_truth, f32("N", values=0), empty=True),
    case("merge_position", merge_position, X, route="v1", sizes=FLIPS),
    case(
        "cond_unused_result",
        lambda x: tf.cond(is_odd(x), lambda: (x, unsupported(x), x), lambda: (-x, x, x[0]))[0],
        X,
        sizes=FLIPS,
    ),
    case(
        "cond_after_gradient",
        with_gradient(lambda x: tf.cond(is_odd(x), lambda: tf.sin(x * x), lambda: tf.exp(-x))),
        X,
        sizes=FLIPS,
    ),
    case(
        "while_after_gradient",
        with_gradient(lambda x: condition_in_loop(tf.sin(x))[0]),
        X,
        nodes={"Loop": 1, "Concat": 0},
    ),
    case(
        "while_unused_state",
        lambda x: loop(count(x), lambda i, a, b, c: [a + 1, tf.sin(b), unsupported(c)], x, x, x)[0],
        X,
        nodes={"Sin": 0},
    ),
    case("while_stateful", random_turns, X, opsets=[13, 21]),
    case("while_grows_from_nothing", grows_from_nothing, f32(3)),
    case("while_reads_what_grows", grows_from_what_it_holds, X),
    case("while_keeps_constants", constant_through_loop, X),
    case("while_complex", lambda z: loop(count(z), lambda i, y: [y[::-1]], z), c64("N", 2)),
    case(
        "while_saved",
        lambda w, x: loop(count(x), lambda i, y: [tf.tanh(y @ w)], x),
        X,
        route="saved_model",
        setup=lambda: tf.Variable(weights(3, 3)),
    ),
    case(
        "while_bounded",
        lambda x: tf.while_loop(
            lambda y: True, lambda y: [y + 1], [x], maximum_iterations=count(x)
        ),
        X,
        nodes={"Loop": 1, "If": 0},
    ),
    *(
        case(f"to_bool_{name}", lambda x: raw.ToBool(input=x), spec, **options)
        for name, spec, options in [
            ("zero", f32(values=0), {}),
            ("nan", f32(values=float("nan")), {}),
            ("integer", tensor(tf.int8, values=-3), {}),
            ("tensor", i32("N", 2, values=0), {"empty": True}),
            ("text", string(values=""), {"min_opset": 19}),
        ]
    ),
    case(
        "refuses_two_ranks",
        lambda x: tf.cond(is_odd(x), lambda: x, lambda: x[0]),
        X,
        refused="give it one rank",
    ),
    case(
        "refuses_changing_rank",
        lambda x: loop(count(x), lambda i, y: [y[None]], x, invariants=[None]),
        X,
        refused="give it one rank",
    ),
    case(
        "refuses_inside_a_body",
        lambda x: loop(count(x), lambda i, y: [unsupported(y)], x)[0] + 1,
        X,
        refused=["AsString", "--inputs while:"],
    ),
    case(
        "refuses_inside_a_condition",
        lambda x: tf.while_loop(lambda y: unsupported(y) < 9, lambda y: [y + 1], [x]),
        f32(),
        refused="AsString",
    ),
    case(
        "refuses_unrelated_merge",
        lambda x: raw.Merge(inputs=[x, x + 1])[0],
        X,
        route="v1",
        refused="joins neither",
    ),
    case(
        "refuses_to_unroll_an_op",
        tf.linalg.inv,
        f32("N", "N"),
        flags=["--unroll"],
        refused="a loop that --unroll cannot unroll",
    ),
    case(
        "bfloat16_branches_at_old_opset",
        lambda x: tf.cond(is_odd(x), lambda: x, lambda: tf.zeros([2], x.dtype)),
        bf16("N"),
        opsets=[13],
    ),
    case("refuses_to_unroll", nested_loops, X, flags=["--unroll"], refused="only at run time"),
    case(
        "refuses_to_unroll_far",
        lambda x: loop(5000, lambda i, y: [y + 1], x),
        X,
        flags=["--unroll"],
        refused="2048 turns",
    ),
]
