import numpy as np
from harness.onnx_files import OnnxCase, each_of


def recurrent(op, gates, settings, extra=""):
    """Both ways with lengths, backwards without, and with the given settings."""
    weights = f"float[2,{3 * gates},2] w, float[2,{3 * gates},3] wr, float[2,{6 * gates}] wb"
    call = f'{op}<hidden_size=3, direction="bidirectional"'
    results = ("y{0}, y{0}h, y{0}c" if op == "LSTM" else "y{0}, y{0}h").format
    lines = [
        f"{results(0)} = {call}>(x, w, wr)",
        f"{results(1)} = {call}>(x, w, wr, wb, lengths, h{extra})",
        *(
            f"{results(index)} = {call}, {each}>(x, w, wr, wb, lengths, h{extra})"
            for index, each in enumerate(settings, 2)
        ),
    ]
    return OnnxCase(
        f"float[H,N,2] x, int32[N] lengths, float[2,N,3] h, {weights}, float[2,9] wp",
        "\n".join(lines),
        makers={"lengths": lambda rng, shape: np.resize([5, 0, 2], shape)},
    )


CASES = {
    "lstm": recurrent(
        "LSTM",
        4,
        [
            "clip=0.7",
            "input_forget=1",
            'activations=["HardSigmoid", "Softsign", "Tanh", "Sigmoid", "ScaledTanh", "Affine"], '
            "activation_alpha=[0.3, 0.5, 0.8], activation_beta=[0.4, 1.5, 0.1]",
        ],
        extra=", h, wp",
    ),
    "gru": recurrent("GRU", 3, ["linear_before_reset=1", "linear_before_reset=1, clip=0.9"]),
    "rnn": recurrent("RNN", 1, ['activations=["Softsign", "Sigmoid"], clip=2.0']),
    "normalization": OnnxCase(
        "float[N,4,H,W] x, float[4] ws, float[4] wb",
        "v = Abs(ws)\n"
        + each_of(
            "BatchNormalization<epsilon=0.01>(x, ws, wb, wb, v)",
            "InstanceNormalization(x, ws, wb)",
            "GroupNormalization<num_groups=2>(x, ws, wb)",
            "MeanVarianceNormalization<axes=[1,3]>(x)",
            "LpNormalization<axis=1, p=1>(x)",
            "LRN<size=3, alpha=0.5, bias=2.0>(x)",
        ),
        opset=21,
    ),
    "layer_normalization": OnnxCase(
        "float[N,L,3,4] x, float[4] ws, float[3,4] wb, float[N,1,1,4] each",
        """y0, y1, y2 = LayerNormalization<axis=2>(x, ws, wb)
        y3 = LayerNormalization(x, each)
        y4 = RMSNormalization<axis=-2, epsilon=0.1>(x, wb)""",
        opset=23,
    ),
    "activations": OnnxCase(
        "float[N,3,L] x, float[3,1] w",
        each_of(
            "PRelu(x, w)",
            "Elu<alpha=0.3>(x)",
            "Selu<gamma=2.0>(x)",
            "Celu<alpha=2.0>(x)",
            "Hardmax<axis=0>(x)",
            "Softmax<axis=1>(x)",
        ),
    ),
    "old_opsets": OnnxCase(
        "float[N,3,W] x",
        each_of(
            "Softmax(x)",
            "LogSoftmax<axis=0>(x)",
            "Hardmax(x)",
            "Clip<min=-0.5>(x)",
            'Pad<pads=[0,1,2,0,0,3], mode="reflect">(x)',
            "Pad<pads=[1,0,-2,0,0,3], value=4.0>(x)",
            "Slice<starts=[1,-4], ends=[1000,-1], axes=[1,2]>(x)",
            "Unsqueeze<axes=[4,0]>(x)",
            "ReduceSum<axes=[0], keepdims=0>(x)",
        )
        + " y9, y10 = TopK<k=2>(x) y11, y12 = Split<axis=1, split=[1,2]>(x)",
        opset=9,
    ),
    "products": OnnxCase(
        "float[N,L,4] x, float[4] v, float[4,K] m, float[K] c, float[K,5] t",
        each_of(
            "MatMul(x, v)",
            "MatMul(v, m)",
            "Gemm<transA=1, alpha=0.5, beta=2.0>(m, m, c)",
            'Einsum<equation="b l d, d k, k e -> e b">(x, m, t)',
            'Einsum<equation="...d,dk">(x, m)',
        ),
    ),
    "attention": OnnxCase(
        "float[N,L,16] q, float[N,L,8] kv, float[N,2,K,4] past, float[N,2,L,4] heads, "
        "float[N,1,L,L] bias",
        """y0, y1, y2 = Attention<q_num_heads=4, kv_num_heads=2, is_causal=1>
          (q, kv, kv, "", past, past)
        y3 = Attention<softcap=2.0, scale=0.3>(heads, heads, heads, bias)""",
        opset=23,
    ),
    "rotary": OnnxCase(
        "float[N,L,16] x, int64[N,L] places, float[9,2] wcos, float[9,2] wsin",
        "y = RotaryEmbedding<num_heads=2, rotary_embedding_dim=4, interleaved=1>"
        "(x, wcos, wsin, places)",
        opset=23,
        makers={"places": lambda rng, shape: rng.integers(0, 9, shape)},
    ),
    "fourier": OnnxCase(
        "float[N,W,1] x, float[N,H,3,2] z, float[4] w",
        each_of(
            "DFT<onesided=1>(x)",
            "DFT<axis=1, inverse=1>(z)",
            "DFT<axis=1>(z, six)",
            "STFT(x, two, w)",
            'STFT<onesided=0>(x, two, "", six)',
            "MelWeightMatrix(six, bins, rate, low, high)",
        ),
        "int64 two = {2}, int64 six = {6}, int64 bins = {64}, int64 rate = {8000}, "
        "float low = {20}, float high = {3900}",
    ),
    "losses": OnnxCase(
        "float[N,3,L] x, int64[N,L] labels, float[3] w",
        each_of(
            'SoftmaxCrossEntropyLoss<ignore_index=1, reduction="sum">(x, labels, w)',
            "NegativeLogLikelihoodLoss(x, labels)",
        ),
        makers={"labels": lambda rng, shape: rng.integers(0, 3, shape)},
    ),
    # The sums pass 2^24, where float32 no longer counts.
    "integer_products": OnnxCase(
        "uint8[N,1100] x, uint8[1100,3] m, int8[1100,3] w, uint8[N,140,L,3] image, "
        "uint8[2,70,3,3] wf",
        # ONNX Runtime's kernel for AVX2 saturates with signed weights of more than 7 bits.
        "small = Div(w, three)\n"
        + each_of(
            "MatMulInteger(x, m)",
            "MatMulInteger(x, small, zero)",
            "ConvInteger<group=2, pads=[1,1,1,1]>(image, wf, zero, zero)",
        ),
        "uint8 zero = {3}, int8 three = {3}",
    ),
    "dynamic_quantization": OnnxCase(
        "float[N,L,8] x, uint8[8,3] w, float[3] wb",
        """y0, y1, y2 = DynamicQuantizeLinear(x)
        y3 = com.microsoft.MatMulIntegerToFloat(y0, w, y1, scales, y2, zeros, wb)
        y4 = com.microsoft.DynamicQuantizeMatMul(x, w, scales, zeros, wb)""",
        "float[3] scales = {0.1, 0.2, 0.3}, uint8[3] zeros = {100, 128, 7}",
    ),
    "four_bits": OnnxCase(
        "float[N,6] x",
        """q = QuantizeLinear(x, scale, zero)
        y0 = DequantizeLinear(q, scale, zero)
        weights = DequantizeLinear<axis=0, block_size=4>(table, scales)
        y1 = MatMul(x, weights)""",
        "float scale = {0.2}, int4 zero = {1}, int4[6,1] table = {248, 113, 48}, "
        "float[2,1] scales = {0.5, 2}",
        opset=21,
    ),
}
