"""TFLite files to read: made by TensorFlow's converter where it can, and otherwise by hand."""

from tflite_models import converted, custom, handmade, quantized, recurrent

MODELS = {
    model.case.name: model
    for family in (converted, quantized, handmade, recurrent, custom)
    for model in family.MODELS
}
