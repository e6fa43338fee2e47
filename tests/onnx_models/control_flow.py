from harness.onnx_files import OnnxCase

TURN = "int64 i, bool go"

CASES = {
    "if": OnnxCase(
        "float[N,W] x, bool[1] flag, float[1] w",
        """twice = Add(x, x)
        y0, y1 = If(flag) <
          then_branch = a () => (float[?,?] p, float[?,?] q) { p = Mul(twice, w) q = Transpose(x) },
          else_branch = b () => (float[?,?] p, float[?,?] q) {
            p = Concat<axis=0>(x, twice)
            q = If(flag) <
              then_branch = c () => (float[?,?] r) { r = Neg(x) },
              else_branch = d () => (float[?,?] r) { r = Abs(p) }>
          }>""",
    ),
    "loop": OnnxCase(
        "float[N,W] x, int64 turns",
        f"""n = Abs(turns)
        y0, y1 = Loop(n, "", x) <body = b ({TURN}, float[?,?] s)
            => (bool on, float[?,?] t, int64 r) {{
          on = Identity(go) t = Add(s, x) r = Mul(i, i) }}>
        y2, y3 = Loop("", yes, x) <body = b ({TURN}, float[?,?] s)
            => (bool on, float[?,?] t, float[?,?] r) {{
          t = Concat<axis=1>(s, x) size = Size(t) on = Less(size, most) r = Neg(x) }}>""",
        "bool yes = {1}, int64 most = {50}",
    ),
    "scan": OnnxCase(
        "float[N,L] x, float[N] start",
        """y0, y1 = Scan<num_scan_inputs=2, scan_input_axes=[1,-1], scan_input_directions=[0,1],
            scan_output_axes=[1], scan_output_directions=[1],
            body = b (float[?] s, float[?] u, float[?] v) => (float[?] t, float[?] r) {
              p = Mul(u, start) t = Add(s, p) r = Sub(t, v) }>(start, x, x)""",
    ),
    "functions": OnnxCase(
        "float[N,W] x",
        "y0 = local.Outer<slope=0.5>(x) y1 = local.Outer(y0) y2 = local.Inner(x)",
        functions="""
        <domain: "local", opset_import: ["": 18]>
        Inner <a> (x, low) => (r) { t = LeakyRelu<alpha: float = @a>(x) r = Clip(t, low) }
        <domain: "local", opset_import: ["": 18, "local": 1]>
        Outer <slope: float = 3.0> (x) => (r) {
          low = Constant<value_float=-1.0>() r = local.Inner<a: float = @slope>(x, low) }""",
    ),
    "sequences": OnnxCase(
        "float[N,3] x, float[L,3] other, int64 place",
        """columns = SplitToSequence<axis=1, keepdims=0>(x)
        y0 = SequenceAt(columns, place)
        fewer = SequenceErase(columns, one)
        y1 = ConcatFromSequence<axis=-1, new_axis=1>(fewer)
        pair = SequenceConstruct(x, other)
        three = SequenceInsert(pair, x, one)
        mapped = SequenceMap<body = b (float[?,?] e) => (float[?,?] r) { r = Neg(e) }>(three)
        y2 = ConcatFromSequence<axis=0>(mapped)
        y3 = SequenceAt(mapped, place)
        rows = SplitToSequence(other)
        y4 = SequenceLength(rows)
        y5 = ConcatFromSequence<axis=1>(rows)
        maybe = Optional(x)
        y6 = OptionalGetElement(maybe)""",
        "int64 one = {1}",
    ),
    "sequence_in_a_loop": OnnxCase(
        "float[L,3] x",
        f"""empty = SequenceEmpty() n = Shape<end=1>(x)
        full = Loop(n, "", empty) <body = b ({TURN}, seq(float) s) => (bool on, seq(float) t) {{
          on = Identity(go) row = Gather(x, i) t = SequenceInsert(s, row) }}>
        y0 = ConcatFromSequence<axis=1, new_axis=1>(full)
        y1 = ConcatFromSequence<axis=0>(full)""",
    ),
}
