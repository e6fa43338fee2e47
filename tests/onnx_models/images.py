from itertools import product

import numpy as np
from harness.onnx_files import OnnxCase, each_of

IMAGE = "float[N,4,H,W] x"
PADDINGS = ["pads=[0,1,2,1]", *(f'auto_pad="{p}"' for p in ("SAME_UPPER", "SAME_LOWER", "VALID"))]
TRANSFORMS = [
    f'coordinate_transformation_mode="{name}"'
    for name in (
        "half_pixel",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
    )
]
SYMMETRIC = 'coordinate_transformation_mode="half_pixel_symmetric"'
SCALES = "float[4] twice = {1,1,2,2}, float[4] odd = {1,1,0.6,1.7}, float[4] half = {1,1,0.5,1.5}"


def resizes(mode, transforms=TRANSFORMS, image=IMAGE):
    operands = ['x, "", twice', 'x, "", odd', 'x, "", half', 'x, "", "", s']
    calls = [f"Resize<{mode}, {t}>({o})" for t, o in product(transforms, operands)]
    body = "s = Shape(other)\n" + each_of(*calls)
    return OnnxCase(f"{image}, float[N,4,L,K] other", body, SCALES, 19)


def boxes(rng, shape):
    return np.sort(rng.uniform(-2, 12, (*shape[:-1], 2, 2)), -2).reshape(shape)


CASES = {
    "conv": OnnxCase(
        f"{IMAGE}, float[6,2,3,2] w, float[6] wb",
        each_of(
            *(f"Conv<group=2, strides=[2,3], {padding}>(x, w, wb)" for padding in PADDINGS),
            "Conv<group=2, dilations=[2,3], pads=[1,0,0,2]>(x, w)",
        ),
    ),
    "conv_1d_and_3d": OnnxCase(
        "float[N,2,W] x, float[N,2,L,H,W] v, float[3,2,4] w1, float[2,1,1,2,3] w3",
        each_of(
            "Conv<strides=[2], pads=[3,0]>(x, w1)", 'Conv<group=2, auto_pad="SAME_LOWER">(v, w3)'
        ),
    ),
    "conv_transpose": OnnxCase(
        f"{IMAGE}, float[4,3,3,4] w, float[3] wb",
        each_of(
            *(f"ConvTranspose<strides=[2,3], {padding}>(x, w, wb)" for padding in PADDINGS),
            "ConvTranspose<strides=[2,2], output_padding=[1,1], pads=[1,0,1,0]>(x, w)",
            "ConvTranspose<group=2, dilations=[2,1], strides=[1,2]>(x, w)",
        ),
    ),
    **{
        name: OnnxCase(
            IMAGE,
            each_of(
                *(
                    f"{op}kernel_shape=[3,3], strides=[2,3], ceil_mode={ceil}, {padding}>(x)"
                    for padding, ceil in product([*PADDINGS, "pads=[1,2,1,2]"], (0, 1))
                ),
                f"{op}kernel_shape=[2,2], dilations=[2,3], pads=[1,0,0,1]>(x)",
            ),
            opset=19,
        )
        for name, op in {
            "max_pool": "MaxPool<",
            "average_pool": "AveragePool<",
            "average_pool_with_padding": "AveragePool<count_include_pad=1, ",
            "lp_pool": "LpPool<p=3, ",
        }.items()
    },
    "max_pool_indices": OnnxCase(
        IMAGE,
        """y0, y1 = MaxPool<kernel_shape=[3,2], strides=[2,2], pads=[1,0,1,1], ceil_mode=1>(x)
        y2, y3 = MaxPool<kernel_shape=[2,2], storage_order=1>(x)
        m, i = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)
        s = Shape(x)
        y4 = MaxUnpool<kernel_shape=[2,2], strides=[2,2]>(m, i, s)""",
    ),
    "global_pools": OnnxCase(
        IMAGE, each_of("GlobalAveragePool(x)", "GlobalMaxPool(x)", "GlobalLpPool<p=1>(x)")
    ),
    "resize_linear": resizes('mode="linear"', [*TRANSFORMS, SYMMETRIC]),
    "resize_cubic": resizes('mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1'),
    "resize_antialias": resizes('mode="linear", antialias=1'),
    **{
        f"resize_nearest_{rounding}": resizes(f'nearest_mode="{rounding}"')
        for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    },
    # Its ties take float64, which TFLite has only for sizes that are fixed.
    **{
        f"resize_symmetric_{rounding}": resizes(
            f'nearest_mode="{rounding}"', [SYMMETRIC], "float[N,4,7,11] x"
        )
        for rounding in ("round_prefer_floor", "floor")
    },
    "resize_other_axes": OnnxCase(
        f"{IMAGE}, float[N,4,L,K] other",
        "s = Shape<start=2>(other)\n"
        + each_of(
            'Resize<mode="linear">(x, "", inner)',
            'Resize<axes=[3,2], keep_aspect_ratio_policy="not_smaller">(x, "", "", s)',
            'Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize", '
            'axes=[2,3], extrapolation_value=9.0>(x, roi, "", s)',
        ),
        "float[4] inner = {1,2,3,1}, float[4] roi = {0.1,-0.2,0.8,1.3}",
    ),
    "resize_opset_10": OnnxCase(
        IMAGE, each_of("Resize(x, odd)", 'Resize<mode="linear">(x, odd)'), SCALES, 10
    ),
    "upsample_opset_7": OnnxCase(
        IMAGE, 'y = Upsample<mode="linear", scales=[1.0,1.0,2.0,1.5]>(x)', opset=7
    ),
    "depth_blocks": OnnxCase(
        "float[N,8,H,W] x",
        'y0 = DepthToSpace<blocksize=2>(x) y1 = DepthToSpace<blocksize=2, mode="CRD">(x)'
        " y2 = SpaceToDepth<blocksize=2>(y1)",
    ),
    "grid_sample": OnnxCase(
        f"{IMAGE}, float[N,L,K,2] grid",
        each_of(
            *(
                f'GridSample<mode="{mode}", padding_mode="{padding}", '
                f"align_corners={corners}>(x, grid)"
                for mode, padding, corners in product(
                    ("linear", "nearest", "cubic"), ("zeros", "border", "reflection"), (0, 1)
                )
            )
        ),
        opset=20,
    ),
    "affine_grid": OnnxCase(
        f"{IMAGE}, float[N,2,3] theta",
        "s = Shape(x)\n" + each_of("AffineGrid(theta, s)", "AffineGrid<align_corners=1>(theta, s)"),
        opset=20,
    ),
    "deform_conv": OnnxCase(
        f"{IMAGE}, float[N,36,H,W] offset, float[N,18,H,W] mask, float[6,2,3,3] w, float[6] wb",
        "y = DeformConv<group=2, offset_group=2, pads=[1,2,1,2], dilations=[1,2]>"
        "(x, w, offset, wb, mask)",
        opset=19,
    ),
    "roi_pools": OnnxCase(
        f"{IMAGE}, float[L,4] rois, int64[L] images",
        "column = Unsqueeze(images, one) real = Cast<to=1>(column)\n"
        "both = Concat<axis=1>(real, rois)\n"
        + each_of(
            "RoiAlign<output_height=2, output_width=3>(x, rois, images)",
            'RoiAlign<output_width=2, mode="max", spatial_scale=0.5>(x, rois, images)',
            'RoiAlign<sampling_ratio=2, coordinate_transformation_mode="output_half_pixel">'
            "(x, rois, images)",
            "MaxRoiPool<pooled_shape=[2,3], spatial_scale=0.8>(x, both)",
        ),
        "int64[1] one = {1}",
        makers={"rois": boxes, "images": lambda rng, shape: np.zeros(shape)},
    ),
    "suppression": OnnxCase(
        "float[N,W,4] boxes, float[N,K,W] scores",
        each_of(
            "NonMaxSuppression(boxes, scores, most, overlap)",
            "NonMaxSuppression<center_point_box=1>(boxes, scores, three, overlap, overlap)",
        ),
        "int64 most = {9223372036854775807}, int64[1] three = {3}, float[1] overlap = {0.2}",
        makers={"boxes": lambda rng, shape: np.abs(boxes(rng, shape))},
    ),
    "col2im": OnnxCase(
        "float[N,18,12] columns",
        "y = Col2Im<strides=[2,1], dilations=[1,2], pads=[1,0,1,0]>(columns, image, block)",
        "int64[2] image = {5,6}, int64[2] block = {3,2}",
    ),
}
