"""ONNX ops with open sizes, and with the attributes that ONNX's own node tests leave out."""

from onnx_models import control_flow, images, layers, tensors

CASES = {**control_flow.CASES, **images.CASES, **layers.CASES, **tensors.CASES}
