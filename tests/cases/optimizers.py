"""One step of each optimizer op. See also test_training.py."""

import inspect

from harness import case, f32, i32, i64, tf

from cases.variables import read, reference, resource

SETTINGS = {
    "lr": 0.25,
    "alpha": 0.5,
    "momentum": 0.75,
    "rho": 0.875,
    "epsilon": 0.01,
    "beta": 0.625,
    "beta1": 0.9,
    "beta2": 0.8,
    "beta1_power": 0.81,
    "beta2_power": 0.64,
    "global_step": 3,
    "l1": 0.3,
    "l2": 0.2,
    "l2_shrinkage": 0.1,
    "lr_power": -0.5,
    "logbase": 0.7,
    "sign_decay": 0.9,
}
# Each rule, with what differs from the above.
WITH_SPARSE_FORM = [
    ("Momentum", {}),
    ("Momentum", {"use_nesterov": True}),
    ("Adadelta", {}),
    ("Adagrad", {}),
    ("AdagradV2", {"update_slots": False}),
    ("AdagradDA", {}),
    ("ProximalGradientDescent", {}),
    ("ProximalAdagrad", {"l1": 0.0}),
    ("Ftrl", {"lr_power": -0.25, "multiply_linear_by_lr": True}),
    ("FtrlV2", {}),
    ("RMSProp", {}),
    ("CenteredRMSProp", {}),
]
DENSE = [
    *WITH_SPARSE_FORM,
    *((name, {}) for name in ("GradientDescent", "Adam", "AdaMax", "AddSign", "PowerSign")),
    ("Adam", {"use_nesterov": True}),
]
KERAS_MOMENTUM = [("KerasMomentum", {}), ("KerasMomentum", {"use_nesterov": True})]


def step(name, changes, x, slot, dx, indices=None):
    """The variable and its slots after the op, which gets each operand by its name."""
    op, is_resource = getattr(tf.raw_ops, name), name.startswith("Resource")
    given = {**SETTINGS, "grad": dx, "delta": dx, "indices": indices}
    parameters = inspect.signature(op).parameters.values()
    needed = [each.name for each in parameters if each.default is each.empty]
    starts = {"var": x, "mg": slot / 4}
    variables = {
        each: (resource if is_resource else reference)(starts.get(each, slot + position / 8))
        for position, each in enumerate(needed)
        if each not in given
    }
    done = op(**{each: given.get(each) for each in needed} | variables | changes)
    with tf.control_dependencies([] if is_resource else [done]):
        return tf.stack([read(each) if is_resource else each for each in variables.values()])


def steps(prefix, rules):
    def model(*inputs):
        return tf.concat([step(prefix + name, changes, *inputs) for name, changes in rules], 0)

    return model


def step_of_distinct_rows(x, slot, dx, indices):
    """As optimizers hand them over."""
    rows, places = tf.unique(indices)
    sums = tf.math.unsorted_segment_sum(dx, places, tf.size(rows))
    return step("ResourceSparseApplyKerasMomentum", {}, x, slot, sums, rows)


STATE = (f32(4, 3), f32(4, 3, low=1, high=2))

CASES = [
    case(
        "resources",
        steps("ResourceApply", [*DENSE, *KERAS_MOMENTUM, ("AdamWithAmsgrad", {})]),
        f32("N", 3),
        f32("N", 3, low=1, high=2),
        f32("N", 3),
    ),
    case("references", steps("Apply", DENSE), *STATE, f32(4, 3), route="v1"),
    case(
        "repeated_rows",
        steps("ResourceSparseApply", [*WITH_SPARSE_FORM, *KERAS_MOMENTUM]),
        *STATE,
        f32("K", 3),
        i32("K", high=4),
        empty=True,
    ),
    case(
        "rows_of_references",
        steps("SparseApply", WITH_SPARSE_FORM),
        *STATE,
        f32(3, 3),
        i64(3, high=4),
        route="v1",
    ),
    case("distinct_rows", step_of_distinct_rows, *STATE, f32("K", 3), i64("K", high=4)),
]
