"""Keras models that hold each built-in layer, with arguments other than the defaults."""

from keras_models import attention, dense, images, masks, recurrent
from keras_models.definition import MODELS, Definition

__all__ = ["MODELS", "Definition", "attention", "dense", "images", "masks", "recurrent"]
