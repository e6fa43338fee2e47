"""The ops of the domain com.microsoft, against ONNX Runtime, at open sizes."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import tensorferry

RANDOM = np.random.default_rng(0)
HEADS, GROUPS, HEAD = 4, 2, 16
WIDTH = HEADS * HEAD
# The batch, the fresh tokens and the past ones.
SIZES = (2, 5, 3), (3, 1, 4), (1, 2, 1)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def weights(*shape):
    return normal(*shape) / np.float32(4)


def bytes_of(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def tokens(width=WIDTH):
    return lambda b, s, p: normal(b, s, width)


def cache(heads):
    return lambda b, s, p: normal(b, heads, p, HEAD)


def ids(count):
    return lambda b, s, p: RANDOM.integers(0, count, (b, s), np.int32)


def ends(b, s, p):
    return np.maximum(s - np.arange(b, dtype=np.int32), 1)


def key_mask(b, s, p):
    return (np.arange(s + p) >= np.arange(b)[:, None]).astype(np.int32)


def last_places(b, s, p):
    """In a step of one token, each sequence may have filled another share of the cache."""
    return (s + p - 1 - (s == 1) * np.arange(b)).astype(np.int32)


def total(b, s, p):
    return np.array(s + p, np.int32)


def grouped(sizes=((1, 5, 3), (3, 1, 4), (2, 4, 0)), packed=False, rotary=0, **attributes):
    narrow = tokens(GROUPS * HEAD)
    fresh = (
        [tokens(WIDTH + 2 * GROUPS * HEAD), None, None] if packed else [tokens(), narrow, narrow]
    )
    tables = [weights(12, rotary // 2), weights(12, rotary // 2)] if rotary else []
    operands = [*fresh, cache(GROUPS), cache(GROUPS), last_places, total, *tables]
    settings = {"num_heads": HEADS, "kv_num_heads": GROUPS, "do_rotary": int(bool(rotary))}
    return "GroupQueryAttention", operands, [1, 1, 1], settings | attributes, sizes


def n_bits(bits, *more):
    operands = [tokens(40), bytes_of(6, 3, 2 * bits), weights(6, 3) / 2**bits, *more]
    return "MatMulNBits", operands, [1], {"K": 40, "N": 6, "bits": bits, "block_size": 16}


PROJECTION = weights(WIDTH, 3 * WIDTH) / 4, weights(3 * WIDTH)
GAIN, SHIFT, BIAS = weights(WIDTH), weights(WIDTH), weights(WIDTH)
TABLES = weights(12, HEAD // 2), weights(12, HEAD // 2)
# The op; its operands, each an input's maker, a constant or None; which results are wanted; the
# attributes; and perhaps its own sizes.
CASES = {
    "gelu": ("Gelu", [tokens()], [1], {}),
    "bias_gelu": ("BiasGelu", [tokens(), BIAS], [1], {}),
    "fast_gelu": ("FastGelu", [tokens(), BIAS], [1], {}),
    "quick_gelu": ("QuickGelu", [tokens()], [1], {"alpha": 1.3}),
    "skip_norm": (
        "SkipLayerNormalization",
        [tokens(), tokens(), GAIN, SHIFT, BIAS],
        [1, 0, 0, 1],
        {"epsilon": 0.1},
    ),
    "skip_norm_without_shift": ("SkipLayerNormalization", [tokens(), tokens(), GAIN], [1], {}),
    "skip_rms_norm": (
        "SkipSimplifiedLayerNormalization",
        [tokens(), tokens(), GAIN, BIAS],
        [1, 0, 0, 1],
        {},
    ),
    "rms_norm": ("SimplifiedLayerNormalization", [tokens(), GAIN], [1], {"epsilon": 0.1}),
    "embedding": (
        "EmbedLayerNormalization",
        [
            ids(9),
            ids(2),
            weights(9, WIDTH),
            weights(8, WIDTH),
            weights(2, WIDTH),
            GAIN,
            SHIFT,
            ids(2),
        ],
        [1, 1, 1],
        {},
    ),
    "matmul": ("FusedMatMul", [tokens(), tokens()], [1], {"transB": 1, "alpha": 0.3}),
    "matmul_of_batches": (
        "FusedMatMul",
        [tokens(), tokens()],
        [1],
        {"transA": 1, "transBatchA": 1, "transBatchB": 1},
    ),
    "gemm": (
        "FusedGemm",
        [lambda b, s, p: normal(b, WIDTH), weights(WIDTH, WIDTH), BIAS],
        [1],
        {"activation": "LeakyRelu", "activation_alpha": 0.3, "transB": 1},
    ),
    "conv": (
        "FusedConv",
        [
            lambda b, s, p: normal(b, 2, s, p),
            weights(2, 2, 3, 3),
            weights(2),
            lambda b, s, p: normal(b, 2, s, p),
        ],
        [1],
        {"activation": "Clip", "activation_params": [-0.5, 0.7], "pads": [1] * 4},
    ),
    "attention_to_ends": ("Attention", [tokens(), *PROJECTION, ends], [1], {"num_heads": HEADS}),
    "attention_from_starts": (
        "Attention",
        [tokens(), *PROJECTION, lambda b, s, p: np.int32([s] * b + [s // 2] * b)],
        [1],
        {"num_heads": HEADS, "mask_filter_value": -2.0, "scale": 0.4},
    ),
    "attention_with_past": (
        "Attention",
        [tokens(), *PROJECTION, key_mask, lambda b, s, p: normal(2, b, HEADS, p, HEAD)],
        [1, 1],
        {"num_heads": HEADS, "unidirectional": 1},
    ),
    "attention_with_narrow_values": (
        "Attention",
        [tokens(), weights(WIDTH, 40), weights(40), None, None, lambda b, s, p: normal(b, 1, s, s)],
        [1],
        {"num_heads": HEADS, "qkv_hidden_sizes": [16, 16, 8]},
    ),
    "multi_head_with_past": (
        "MultiHeadAttention",
        [tokens(), tokens(), tokens(), PROJECTION[1], key_mask, None, cache(HEADS), cache(HEADS)],
        [1, 1, 1],
        {"num_heads": HEADS, "unidirectional": 1},
    ),
    "multi_head_across": (
        "MultiHeadAttention",
        [tokens(), cache(HEADS), cache(HEADS)],
        [1],
        {"num_heads": HEADS},
    ),
    "grouped": grouped(),
    "grouped_packed_rotary": grouped(packed=True, rotary=HEAD, rotary_interleaved=1),
    "grouped_window": grouped(rotary=HEAD, local_window_size=2, softcap=1.5, scale=0.3),
    "rotary": (
        "RotaryEmbedding",
        [tokens(), lambda b, s, p: np.int64(ids(12)(b, s, p)), *TABLES],
        [1],
        {},
    ),
    "rotary_in_part": (
        "RotaryEmbedding",
        [tokens(), lambda b, s, p: np.int64([p]), weights(12, 4), weights(12, 4)],
        [1],
        {"interleaved": 1, "num_heads": HEADS, "rotary_embedding_dim": 8},
    ),
    "four_bits": n_bits(4),
    "four_bits_with_zeros": n_bits(4, bytes_of(6, 2), None, weights(6)),
    "four_bits_with_real_zeros": n_bits(4, normal(6, 3)),
    "two_bits": n_bits(2, bytes_of(6, 1)),
    "eight_bits": n_bits(8, bytes_of(6, 3)),
    "gather_blocks": (
        "GatherBlockQuantized",
        [bytes_of(9, 24), ids(9), weights(9, 3), bytes_of(9, 2)],
        [1],
        {"block_size": 16},
    ),
}


def model_of(op, operands, wanted, attributes, samples):
    """An axis is open if its size differs among the samples."""
    names = ["" if each is None else f"x{i}" for i, each in enumerate(operands)]
    results = [f"y{i}" if is_wanted else "" for i, is_wanted in enumerate(wanted)]
    domain = "" if op.startswith("Simplified") else "com.microsoft"
    inputs = []
    for name, array in samples[0].items():
        sizes = zip(*(sample[name].shape for sample in samples), strict=True)
        shape = [each[0] if len({*each}) == 1 else f"n{each}" for each in sizes]
        inputs.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)
        )
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain=domain, **attributes)],
        op,
        inputs,
        [onnx.ValueInfoProto(name=name) for name in results if name],
        [
            numpy_helper.from_array(x, name)
            for name, x in zip(names, operands, strict=True)
            if isinstance(x, np.ndarray)
        ],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


@pytest.mark.parametrize("name", CASES)
def test_fused_op(name, tmp_path):
    op, operands, wanted, attributes, sizes = (*CASES[name], SIZES)[:5]
    makers = {f"x{i}": each for i, each in enumerate(operands) if callable(each)}
    samples = [{key: make(*size) for key, make in makers.items()} for size in sizes]
    path = tmp_path / "model.onnx"
    onnx.save(model_of(op, operands, wanted, attributes, samples), path)
    for target in "onnx", "tflite":
        content = tensorferry.convert(path, to=target).content
        for sample in samples:
            result = tensorferry.verify(path, content, data=sample)
            assert result, f"{target}: {result}"
