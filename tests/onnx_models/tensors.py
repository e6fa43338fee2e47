from harness.onnx_files import OnnxCase, each_of

X = "float[N,H,W] x"
NUMBERS = "int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] last = {-1}"
FAR = "int64[1] far = {9223372036854775807}, int64[1] back = {-9223372036854775807}"

CASES = {
    "reshape": OnnxCase(
        X,
        "s = Shape<start=1, end=2>(x) t = Concat<axis=0>(last, s)\n"
        "e = Concat<axis=0>(two, one, s, one)\n"
        + each_of(
            "Reshape(x, copies)",
            "Reshape(x, t)",
            "Flatten<axis=-1>(x)",
            "Flatten<axis=3>(x)",
            "Expand(x, e)",
            "Tile(x, times)",
            "Transpose(x)",
            "Size(x)",
        ),
        f"{NUMBERS}, int64[4] copies = {{0,-1,0,1}}, int64[3] times = {{2,1,3}}",
    ),
    "slice": OnnxCase(
        f"{X}, int64[1] bound",
        "s = Shape<start=1, end=2>(x)\n"
        + each_of(
            "Slice(x, one, far, last, two)",
            "Slice(x, last, back, one, last)",
            "Slice(x, far, one, two, last)",
            "Slice(x, back, back, two, last)",
            "Slice(x, one, s, two)",
            "Slice(x, bound, far, one)",
            "Slice(x, back, bound, two, two)",
        ),
        f"{NUMBERS}, {FAR}",
    ),
    "split": OnnxCase(
        X,
        """y0, y1 = Split<axis=2, num_outputs=2>(x)
        s = Shape<start=2>(x) rest = Sub(s, two) sizes = Concat<axis=0>(rest, two)
        y2, y3 = Split<axis=-1>(x, sizes)""",
        NUMBERS,
    ),
    "pad": OnnxCase(
        f"{X}, float[L,K] other",
        "s = Shape(other)\n"
        + each_of(
            *(f'Pad<mode="{mode}">(x, pads, "", axes)' for mode in ("reflect", "edge", "wrap")),
            "Pad(x, cuts, filler, axes)",
            "Pad(x, s, filler, last)",
            "CenterCropPad<axes=[2,1]>(x, s)",
        ),
        f"{NUMBERS}, int64[4] pads = {{1,3,2,0}}, int64[4] cuts = {{-1,3,2,-2}}, "
        "int64[2] axes = {-1,1}, float filler = {7}",
        opset=19,
    ),
    "negative_indices": OnnxCase(
        f"{X}, int64[N,H,2] i, int32[L] j, float[N,H,2] u",
        each_of(
            "Gather<axis=2>(x, j)",
            "Gather<axis=1>(x, end)",
            "Gather<axis=1>(x, last)",
            "GatherElements<axis=-1>(x, i)",
            "GatherND<batch_dims=1>(x, i)",
            'ScatterElements<axis=2, reduction="add">(x, i, u)',
            'ScatterElements<axis=2, reduction="max">(x, i, u)',
            "OneHot<axis=1>(i, two, values)",
        ),
        f"{NUMBERS}, int64 end = {{-2}}, float[2] values = {{3, 5}}",
    ),
    "searches": OnnxCase(
        "int64[H,2] rows, float[N,W] x, bool[W] mask",
        """real = Cast<to=1>(rows)
        y0, y1, y2, y3 = Unique(real)
        y4, y5, y6, y7 = Unique<axis=0>(real)
        y8 = Compress<axis=1>(x, mask)
        y9 = NonZero(rows)
        y10, y11 = TopK<axis=0, largest=0>(real, two)
        y12 = ArgMax<select_last_index=1>(real)
        y13 = Trilu<upper=0>(x, last)
        y14 = EyeLike<k=1>(x)""",
        NUMBERS,
    ),
    "reductions": OnnxCase(
        f"{X}, int32[N,W] i",
        each_of(
            *(f"Reduce{kind}(x, last)" for kind in ("L1", "L2", "LogSumExp", "SumSquare", "Prod")),
            "ReduceMin<keepdims=0>(x)",
            "ReduceSumSquare<noop_with_empty_axes=1>(x)",
            "ReduceMean(i, one)",
            "CumSum<reverse=1, exclusive=1>(x, axis)",
        ),
        f"{NUMBERS}, int64 axis = {{-2}}",
    ),
    "integers": OnnxCase(
        "int64[N,W] i, float[N,W] x",
        "n = Size(x)\n"
        + each_of(
            "Div(i, divisor)",
            "Mod(i, divisor)",
            "Mod<fmod=1>(i, divisor)",
            "Pow(i, two)",
            "Pow(x, i)",
            "Range(n, divisor, divisor)",
        ),
        f"{NUMBERS}, int64 divisor = {{-2}}",
    ),
    "features": OnnxCase(
        "float[N,3] x, int64[N,W] i",
        each_of(
            "ai.onnx.ml.Scaler<offset=[1.0,2.0,3.0], scale=[0.5,1.0,2.0]>(x)",
            *(f'ai.onnx.ml.Normalizer<norm="{norm}">(x)' for norm in ("MAX", "L1", "L2")),
            "ai.onnx.ml.LabelEncoder<keys_int64s=[2,-1], values_floats=[0.5,4.0], "
            "default_float=9.0>(i)",
            'TfIdfVectorizer<mode="TFIDF", min_gram_length=1, max_gram_length=2, max_skip_count=1, '
            "ngram_counts=[0,2], pool_int64s=[1,2,0,1,-1,-1], ngram_indexes=[3,0,1,2], "
            "weights=[0.5,2.0,3.0,4.0]>(i)",
        ),
    ),
}
