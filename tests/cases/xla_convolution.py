"""XLA's general convolution."""

from harness import case, f32, tensor, tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2


def dimension_numbers(image, kernel, result):
    """Layouts are spelt as in "NHWC", "HWIO"."""
    space = sorted(set(image) - set("NC"))
    return xla_data_pb2.ConvolutionDimensionNumbers(
        input_batch_dimension=image.index("N"),
        input_feature_dimension=image.index("C"),
        input_spatial_dimensions=[image.index(axis) for axis in space],
        kernel_input_feature_dimension=kernel.index("I"),
        kernel_output_feature_dimension=kernel.index("O"),
        kernel_spatial_dimensions=[kernel.index(axis) for axis in space],
        output_batch_dimension=result.index("N"),
        output_feature_dimension=result.index("C"),
        output_spatial_dimensions=[result.index(axis) for axis in space],
    )


def conv_case(name, image, kernel, layouts="NHWC HWIO NHWC", **settings):
    count = len(image.dims) - 2
    arguments = {
        "window_strides": [1] * count,
        "padding": [(0, 0)] * count,
        "lhs_dilation": [1] * count,
        "rhs_dilation": [1] * count,
        "dimension_numbers": dimension_numbers(*layouts.split()),
        "use_v2": True,
        **settings,
    }

    def convolve(x, w):
        return xla.conv(x, w, **arguments)

    return case(name, convolve, image, kernel, reference=tf.function(convolve, jit_compile=True))


IMAGE = f32("N", 7, 8, 4)
KERNEL = f32(3, 2, 4, 6)
ANY_HEIGHT = f32(2, "H>=3", 5, 4)

CASES = [
    conv_case("strided", IMAGE, KERNEL, window_strides=[2, 3], padding=[(1, 2), (0, 1)]),
    conv_case("cropped", f32(1, 7, 8, 4), KERNEL, padding=[(-1, 2), (1, -2)], rhs_dilation=[2, 1]),
    conv_case("transposed", ANY_HEIGHT, KERNEL, lhs_dilation=[2, 3], padding=[(2, 1), (1, 1)]),
    conv_case("layouts", f32(4, 6, 2, 5), f32(3, 4, 2, 3), "CWNH OIHW HNCW"),
    conv_case("channel_groups", f32(2, 4, 9), f32(6, 2, 3), "NCW OIW NCW", feature_group_count=2),
    conv_case("batch_groups", f32(6, 5, 5, 4), KERNEL, batch_group_count=3),
    conv_case("first_version", f32(1, 4, 4, 4), KERNEL, use_v2=False),
    conv_case(
        "int8_to_int32",
        tensor(tf.int8, 1, 5, 5, 4, low=-128, high=127),
        tensor(tf.int8, 3, 2, 4, 6, low=-128, high=127),
        preferred_element_type=tf.int32,
    ),
]
