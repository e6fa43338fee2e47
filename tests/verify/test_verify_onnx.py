"""`verify` with an ONNX model as the source."""

import numpy as np
import onnx
import pytest
from harness import weights
from onnx import numpy_helper, parser

import tensorferry

NETWORK = """
<ir_version: 10, opset_import: ["" : 18]>
network (float[N, 2, H, W] image) => (float[N, 3, H, W] scores, int64[N, 1, H, W] classes) {
  [first] sums = Conv <pads = [1, 1, 1, 1]> (image, filter)
  hidden = Tanh(sums)
  [second] scores = Conv(hidden, mixer)
  classes = ArgMax <axis = 1> (scores)
}
"""


def save_network(path, gain=1, **saving):
    model = parser.parse_model(NETWORK)
    arrays = {
        "filter": weights(4, 2, 3, 3, seed=0),
        "mixer": weights(3, 4, 1, 1, seed=1) * np.float32(gain),
    }
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in arrays.items())
    onnx.save(model, path, **saving)
    return path


@pytest.mark.parametrize("to", ["onnx", "tflite"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"inputs": ["sums"], "outputs": ["hidden"]},
        {"inputs_as_nhwc": ["image"], "outputs_as_nhwc": ["scores"]},
    ],
    ids=["whole", "cut", "nhwc"],
)
def test_a_conversion_matches(tmp_path, to, options):
    path = save_network(tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    result = tensorferry.verify(path, tensorferry.convert(path, to=to, **options), **options)
    assert result, result
    assert len({item.trial for item in result.comparisons}) == 4


def test_a_changed_weight_is_found(tmp_path):
    stale = tensorferry.convert(save_network(tmp_path / "old.onnx", gain=2), to="onnx")
    result = tensorferry.verify(save_network(tmp_path / "new.onnx"), stale)
    assert not result
    assert result.diverges_at == "second"


def test_a_tie_may_be_broken_otherwise(tmp_path):
    source = parser.parse_model(
        """<ir_version: 10, opset_import: ["" : 18]>
        tie (float[N, 4] x) => (int64[N, 1] best) { best = ArgMax <axis = 1> (x) }"""
    )
    onnx.save(source, tmp_path / "model.onnx")
    source.graph.node[0].attribute.append(onnx.helper.make_attribute("select_last_index", 1))
    data = {"x": np.float32([[1, 3, 3, 2]])}
    result = tensorferry.verify(tmp_path / "model.onnx", source.SerializeToString(), data=data)
    assert result, result
    assert "'best' meets ties" in result.warnings[-1]
